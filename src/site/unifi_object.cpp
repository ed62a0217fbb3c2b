#include "site/unifi_object.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.hpp"

namespace slipway::site {
namespace {

using engine::Action;

/// UniFi gives numbers as text at times, leaves out what is false or 0, and may fold names' case.
bool is_same(const Value& live, const Value& wanted) {
  if (live.is_null()) return wanted.is_null() || is_one_of(wanted.text(), {"false", "0"});
  return to_lower(live.text()) == to_lower(wanted.text());
}

}  // namespace

unifi::Client unifi_client(const Surroundings& context) {
  const fleet::UnifiSettings& unifi = context.fleet.unifi.value();
  return {{unifi.endpoint, context.secrets.resolve(unifi.api_key), unifi.site, unifi.tls},
          context.http,
          context.clock};
}

std::vector<Value> local_networks(unifi::Client client) {
  std::vector<Value> networks = client.list(unifi::Collection::networks);
  std::erase_if(networks, [](const Value& network) {
    return !is_one_of(network["purpose"].text(), {"corporate", "guest", "vlan-only"});
  });
  return networks;
}

int vlan_of(const Value& network) {
  return network["vlan_enabled"].is_true() ? static_cast<int>(network["vlan"].to_int().value_or(0))
                                           : 0;
}

UnifiObject::UnifiObject(const Surroundings& context, const std::string& kind,
                         const std::string& name, bool is_wanted, unifi::Collection collection,
                         std::vector<std::string> identity)
    : Recorded(context, kind, name, is_wanted),
      collection_(collection),
      identity_(std::move(identity)) {}

Value UnifiObject::find_recorded(const Value& record, const std::vector<Value>& objects) const {
  const auto is_it = [&](const Value& live) {
    const auto agrees = [&](const Value& made, const std::string& key) {
      return is_same(live[key], made[key]);
    };
    if (const Value& made = record["pending"]; made.is_map()) {
      return agrees(made, "name") && agrees(made, "value") &&
             std::ranges::all_of(identity_, [&](const auto& key) { return agrees(made, key); });
    }
    return record.contains("id") && live["_id"].text() == record["id"].text() &&
           std::ranges::all_of(identity_,
                               [&](const auto& key) { return agrees(record["object"], key); });
  };
  const auto found = std::ranges::find_if(objects, is_it);
  return found == objects.end() ? Value() : *found;
}

Finding UnifiObject::examine_unwanted() {
  if (!context_.fleet.unifi) return out_of_reach("`unifi`");
  const Value live = find_recorded(record(), client().list(collection_));
  if (live.is_null()) return let_go("UniFi no longer has it as slipway made it");
  return change(Action::remove, "no longer wanted",
                [this, live] { client().remove(collection_, live); });
}

Finding UnifiObject::create(const Value& wanted, const std::string& reason) {
  return change(Action::create, reason, [this, wanted] { add(wanted); });
}

void UnifiObject::add(const Value& wanted) {
  remember(Value::map({{"pending", wanted}}));
  std::string id;
  try {
    id = client().create(collection_, wanted);
  } catch (const unifi::Refused&) {
    // Whatever was in the way must not be taken for ours next time.
    forget();
    throw;
  }
  remember(Value::map({{"id", id}, {"object", wanted}}));
}

Finding UnifiObject::converge(const Value& live, const Value& wanted) {
  if (record()["id"].text() != live["_id"].text() || record().contains("leaving")) {
    const Value made = Value::map({{"id", live["_id"]}, {"object", wanted}});
    return change(Action::update, "slipway made it, and has yet to record that for this cluster",
                  [this, made] { remember(made); });
  }
  Value updated = live;
  std::vector<std::string> fields;
  for (const auto& [key, value, mark] : wanted.entries()) {
    // A name is for people, who may choose a better one.
    if (key == "name" || is_same(live[key], value)) continue;
    fields.push_back(fmt::format("{}: {} -> {}", key, printable(live[key].text()), value.text()));
    updated.set(key, value);
  }
  if (fields.empty()) return {};
  const std::string reason = "it differs from the fleet file";
  if (collection_ != unifi::Collection::dns_records) {
    return change(
        Action::update, reason, [this, updated] { client().update(collection_, updated); }, fields);
  }
  return change(
      Action::replace, reason, [this, live] { client().remove(collection_, live); }, fields);
}

}  // namespace slipway::site
