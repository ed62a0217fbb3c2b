#include "autoscaler/upkeep/generation.hpp"

#include <algorithm>
#include <optional>

#include "base/digest.hpp"
#include "base/encoding.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "delivery/objects.hpp"
#include "gitops/objects.hpp"
#include "nodeconfig/seed/inputs.hpp"

namespace slipway::autoscaler {
namespace {

/// Earlier ones are kept so that taking an edit back spares the nodes that a roll has not reached.
constexpr std::size_t most_generations = 8;

std::string name_from(const Value& makeup, std::string_view essence) {
  return sha256_hex(to_json(makeup).append(essence)).substr(0, 12);
}

/// The generation in the provider's settings, unless the file has changed the pool since.
std::optional<std::string> delivered_name(node::LiveCluster& cluster,
                                          const distro::WantedPool& wanted, const Secret& config) {
  const auto secret = delivery::look_up(
      cluster.kube(), gitops::make_object("v1", "Secret", object_name, object_namespace));
  const Value all = try_parse_json(
      base64_decode(secret.value_or(Value())["data"][settings_key].text()).value_or(""));
  const Value& pool = all["pools"][wanted.pool.name];
  if (pool.is_null()) return std::nullopt;
  const Value makeup = makeup_in(all, wanted.pool.name);
  const std::string& name = pool["generation"].text();
  const bool is_same =
      nodeconfig::changed_inputs(inputs_in(makeup),
                                 inputs_in(makeup_value(wanted.cluster.network, wanted.pool)))
          .empty() &&
      distro::pool_system(wanted.cluster.distribution)
          .keeps(wanted, config, Secret(pool["config"].text()),
                 [&](auto& essence) { return name == name_from(makeup, essence); });
  return is_same ? std::optional(name) : std::nullopt;
}

}  // namespace

Value inputs_in(const Value& makeup) {
  Value inputs = Value::map();
  for (const Value::Entry& entry : makeup[0].entries())
    inputs.set("network." + entry.key, entry.value);
  const std::vector<std::string> collections = {"disks", "nics", "pci", "taints"};
  for (const Value::Entry& entry : makeup[1].entries()) {
    if (!is_one_of(entry.key, collections)) inputs.set(entry.key, entry.value);
  }
  // Their members are one input and each field is another, so a new disk counts and a new field of
  // disks does not.
  for (const std::string& key : collections) {
    const Value& members = makeup[1][key];
    Value names = Value::list();
    const auto add = [&](const Value& name, const Value& member) {
      names.push(name);
      for (const Value::Entry& field : member.entries())
        inputs.at(key + "." + field.key).push(field.value);
    };
    for (const Value::Entry& member : members.entries()) add(member.key, member.value);
    for (const Value& member : members.items()) add(names.size(), member);
    inputs.set(key, names);
  }
  return nodeconfig::digests_of(inputs);
}

std::string choose_generation(Value& known, const Value& inputs, const std::string& new_name) {
  std::vector<Value>& all = known.edit_items();
  // An input that is watched from now on is taken to have been as it now is.
  for (Value& generation : all) {
    for (const Value::Entry& input : inputs.entries()) {
      if (!generation["inputs"].contains(input.key))
        generation.at("inputs").set(input.key, input.value);
    }
  }
  const auto same = std::ranges::find_if(all, [&](const Value& generation) {
    return nodeconfig::changed_inputs(generation["inputs"], inputs).empty();
  });
  std::string name = same == all.end() ? new_name : (*same)["name"].text();
  if (same != all.end()) all.erase(same);
  all.insert(all.begin(), Value::map({{"name", name}, {"inputs", inputs}}));
  all.resize(std::min(all.size(), most_generations));
  return name;
}

std::vector<std::string> changed_guest_inputs(const node::ClusterState& state,
                                              const std::string& pool, const Value& inputs) {
  const Value known = ProviderState::in(state.read()).generations[pool];
  Value recorded;
  for (const Value::Entry& input : inputs.entries()) {
    if (const Value* digest = known[0]["inputs"].find("guest." + input.key))
      recorded.set(input.key, *digest);
  }
  return nodeconfig::changed_inputs(recorded, inputs);
}

void keep_generation(node::ClusterState& state, const std::string& pool,
                     const std::vector<std::string>& names) {
  ProviderState::edit(state, [&](ProviderState& it) {
    std::vector<Value>& known = it.generations[pool].edit_items();
    // choose_generation() fills in what a copy lacks. The network's keys are in the makeup too.
    Value copy = known.front();
    for (const std::string& name : names) {
      copy.at("inputs").erase("guest." + name);
      copy.at("inputs").erase(name);
    }
    known.insert(known.begin(), std::move(copy));
  });
}

std::string generation_of(node::LiveCluster& cluster, const distro::WantedPool& wanted,
                          const Secret& config) {
  const distro::PoolSystem& system = distro::pool_system(wanted.cluster.distribution);
  const Value makeup = makeup_value(wanted.cluster.network, wanted.pool);
  Value inputs = inputs_in(makeup);
  const Value guest = system.inputs(wanted);
  for (const Value::Entry& input : guest.entries()) inputs.set("guest." + input.key, input.value);

  const std::string& pool = wanted.pool.name;
  ProviderState state = ProviderState::in(cluster.state().read());
  Value& known = state.generations[pool];
  const bool is_unrecorded = known.is_null() && state.pools.contains(pool);
  const auto delivered = is_unrecorded ? delivered_name(cluster, wanted, config) : std::nullopt;
  // A digest of what a node would get, so an edit that changes none of that gives the same name.
  std::string name = choose_generation(
      known, inputs, delivered.value_or(name_from(makeup, system.essence(wanted, config))));
  ProviderState::edit(cluster.state(), [&](auto& it) { it.generations[pool] = known; });
  return name;
}

}  // namespace slipway::autoscaler
