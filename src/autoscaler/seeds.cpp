#include "autoscaler/seeds.hpp"

#include <fmt/core.h>

#include "base/digest.hpp"
#include "base/encoding.hpp"
#include "base/random.hpp"

namespace slipway::autoscaler {
namespace {

constexpr std::size_t half_nonce = 8;

std::string nonce_from(const std::string& salt, const std::string& cluster_id,
                       const std::string& node) {
  return salt + hex_encode(hmac_sha256(cluster_id, salt + node)).substr(0, half_nonce);
}

/// From `slipway-<nonce>-<node>.iso`.
bool is_seed_of(const std::string& cluster_id, std::string_view file) {
  constexpr std::string_view start = "slipway-";
  constexpr std::string_view end = ".iso";
  constexpr std::size_t node_at = start.size() + 2 * half_nonce + 1;
  if (!file.starts_with(start) || !file.ends_with(end) || file.size() <= node_at + end.size())
    return false;
  const std::string nonce(file.substr(start.size(), 2 * half_nonce));
  const std::string node(file.substr(node_at, file.size() - node_at - end.size()));
  return nonce == nonce_from(nonce.substr(0, half_nonce), cluster_id, node);
}

}  // namespace

std::string make_nonce(const std::string& cluster_id, const std::string& node) {
  return nonce_from(random_text(half_nonce), cluster_id, node);
}

std::vector<proxmox::StoredFile> find_seeds(vm::Inventory& inventory, const std::string& cluster_id,
                                            const std::string& storage) {
  std::vector<proxmox::StoredFile> seeds;
  const auto listing = inventory.listing();
  for (const proxmox::Host& host : listing->hosts) {
    if (!host.is_online) continue;
    const proxmox::Storage* found = inventory.facts(host.name).find_storage(storage);
    if (found == nullptr || !found->is_active) continue;
    const Value rows =
        inventory.api().get(fmt::format("/nodes/{}/storage/{}/content", percent_encode(host.name),
                                        percent_encode(storage)),
                            {{"content", "iso"}});
    for (const Value& row : rows.items()) {
      const std::string& volume = row["volid"].text();
      const std::string name = volume.substr(volume.rfind('/') + 1);
      if (is_seed_of(cluster_id, name)) seeds.push_back({host.name, storage, "iso", name});
    }
    if (found->is_shared) break;
  }
  return seeds;
}

}  // namespace slipway::autoscaler
