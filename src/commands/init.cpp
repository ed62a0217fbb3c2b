#include "commands/init.hpp"

#include <algorithm>
#include <tuple>

#include <fmt/core.h>

#include "base/text.hpp"

namespace slipway::commands {
namespace {

template <typename Thing>
void count_offer(std::vector<Offer<Thing>>& offers, const Thing& thing) {
  const auto known = std::ranges::find_if(
      offers, [&](const Offer<Thing>& offer) { return offer.thing.name == thing.name; });
  ++(known != offers.end() ? *known : offers.emplace_back(Offer<Thing>{thing})).hosts;
}

void survey_host(proxmox::Api& api, const std::string& host, Discovery& found) {
  for (const proxmox::Storage& storage : proxmox::list_storages(api, host)) {
    if (!storage.is_active) continue;
    if (is_one_of("images", storage.content)) count_offer(found.disk_storages, storage);
    if (is_one_of("import", storage.content) || is_one_of("iso", storage.content)) {
      count_offer(found.image_storages, storage);
    }
  }
  for (const proxmox::Bridge& bridge : proxmox::list_bridges(api, host)) {
    count_offer(found.bridges, bridge);
  }
  std::ranges::move(proxmox::list_addresses(api, host), std::back_inserter(found.addresses));
}

/// The highest merit first, and equals by name.
template <typename Thing, typename Merit>
void rank_offers(std::vector<Offer<Thing>>& offers, const Merit& merit) {
  std::ranges::sort(offers, [&](const Offer<Thing>& one, const Offer<Thing>& other) {
    return std::pair(merit(other), one.thing.name) < std::pair(merit(one), other.thing.name);
  });
}

void put_best_first(Discovery& found) {
  using StorageOffer = Offer<proxmox::Storage>;
  // etcd needs quick writes, which a host's own disks give more surely than a network share.
  rank_offers(found.disk_storages, [](const StorageOffer& offer) {
    const bool is_roomy = offer.thing.available >= 32 * gib;
    return std::tuple(offer.hosts, is_roomy, !offer.thing.is_shared, offer.thing.type != "dir",
                      offer.thing.available);
  });
  rank_offers(found.image_storages, [](const StorageOffer& offer) {
    return std::tuple(offer.hosts, is_one_of("import", offer.thing.content),
                      offer.thing.name == "local");
  });
  rank_offers(found.bridges, [&](const Offer<proxmox::Bridge>& offer) {
    const bool has_gateway = std::ranges::any_of(found.addresses, [&](const auto& place) {
      return place.interface == offer.thing.name && place.gateway;
    });
    return std::tuple(has_gateway, offer.hosts, offer.thing.has_ports);
  });
}

void require_enough(const Discovery& found, const std::string& token) {
  std::vector<std::string> missing;
  if (found.disk_storages.empty()) missing.emplace_back("no storage for VM disks");
  if (found.image_storages.empty()) missing.emplace_back("no storage for images or ISOs");
  if (found.bridges.empty()) missing.emplace_back("no bridge");
  if (missing.empty()) return;
  const std::string id = replace_all(printable(token), "'", "'\\''");
  throw Error(
      fmt::format("the token {} sees {}", printable(token), join(missing, ", ")),
      fmt::format("Proxmox hides what a token may not audit. As root on a host, run the line "
                  "below; `slipway doctor` later names what else it needs\n"
                  "pveum acl modify / --roles PVEAuditor --users '{}' --tokens '{}'",
                  id.substr(0, id.find('!')), id));
}

}  // namespace

Discovery discover(proxmox::Api& api) {
  const proxmox::Listing listing = proxmox::list_site(api);
  Discovery found;
  for (const proxmox::Host& host : listing.hosts) {
    if (!host.is_online) continue;
    found.hosts.push_back(host);
    Bytes unused = host.memory;
    for (const proxmox::Guest& guest : listing.guests) {
      if (guest.host == host.name && !guest.is_stopped) unused -= guest.memory;
    }
    found.free_memory += std::max<Bytes>(unused, 0);
    survey_host(api, host.name, found);
  }
  require_enough(found, api.token_id());
  put_best_first(found);
  return found;
}

}  // namespace slipway::commands
