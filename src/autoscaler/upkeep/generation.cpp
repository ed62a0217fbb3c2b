#include "autoscaler/upkeep/generation.hpp"

#include <algorithm>
#include <optional>
#include <set>

#include "autoscaler/upkeep/allotment.hpp"
#include "base/digest.hpp"
#include "base/encoding.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "fleet/versions.hpp"
#include "gitops/objects.hpp"
#include "nodeconfig/k3s/user_data.hpp"
#include "nodeconfig/seed/inputs.hpp"
#include "nodeconfig/talos/credentials.hpp"
#include "nodeconfig/talos/diff.hpp"
#include "nodeconfig/talos/machine_config.hpp"
#include "nodeconfig/talos/node_needs.hpp"
#include "nodeconfig/talos/schematic.hpp"
#include "resources/kube/objects.hpp"

namespace slipway::autoscaler {
namespace {

/// Earlier ones are kept so that taking an edit back spares the nodes that a roll has not reached.
constexpr std::size_t most_generations = 8;

/// What the file says that reaches a Talos node only through its config.
Value talos_inputs(const fleet::Fleet& fleet, const fleet::Cluster& spec, const fleet::Pool& pool) {
  Value patches = Value::list();
  for (const Value& document : nodeconfig::needed_by_components(spec.node_needs, pool.talos))
    patches.push(document);
  for (const fleet::Patch& patch : pool.talos.patches) {
    for (const Value& document : patch.documents) patches.push(document);
  }
  const fleet::Mirrors& mirrors = fleet.mirrors;
  Value registries = Value::map();
  for (const auto& [registry, urls] : mirrors.registries)
    registries.set(registry, Value::strings(urls));
  return nodeconfig::digests_of(
      Value::map({{"kubernetes", spec.kubernetes.str()},
                  {"talos.contract", spec.talos.contract},
                  {"talos.image", nodeconfig::talos_image(fleet, spec, pool.talos).installer()},
                  {"talos.patches", patches},
                  {"network.endpoint", nodeconfig::kubernetes_url(spec)},
                  {"network.certSANs", Value::strings(spec.network.cert_sans)},
                  {"network.ntp", Value::strings(spec.network.ntp)},
                  {"network.pods", spec.network.pods.str()},
                  {"network.services", spec.network.services.str()},
                  {"mirrors.imageFactory", mirrors.image_factory},
                  {"mirrors.registries", registries},
                  {"mirrors.tls", Value::list({mirrors.tls.ca, mirrors.tls.insecure})}}));
}

/// One pool as the file now has it.
class Recipe {
 public:
  Recipe(node::Cluster& cluster, const fleet::Fleet& fleet, const fleet::Cluster& spec,
         const PoolSettings& settings, const std::vector<std::string>& ssh_keys)
      : cluster_(cluster),
        fleet_(fleet),
        spec_(spec),
        settings_(settings),
        makeup_(makeup_value(spec.network, settings.pool)),
        guest_(is_talos()
                   ? talos_inputs(fleet, spec, settings.pool)
                   : nodeconfig::k3s_first_boot_inputs(
                         fleet, spec, fleet::make_node(spec.name, settings.pool, 0), ssh_keys)) {}

  [[nodiscard]] Value inputs() const {
    Value all = inputs_in(makeup_);
    for (const Value::Entry& input : guest_.entries()) all.set("guest." + input.key, input.value);
    if (!is_talos()) all.set("guest.release", fleet::k3s_release(spec_.kubernetes));
    return all;
  }

  /// A digest of what a node would get, so an edit that changes none of that gives the same name.
  [[nodiscard]] std::string new_name() const {
    return name_from(makeup_, is_talos() ? settings_.config.reveal() : k3s_text(guest_));
  }

  /// The generation in the provider's settings, unless the file has changed the pool since.
  [[nodiscard]] std::optional<std::string> delivered_name() const {
    const auto secret = delivery::look_up(
        cluster_.kube(), gitops::make_object("v1", "Secret", object_name, object_namespace));
    const Value all = try_parse_json(
        base64_decode(secret.value_or(Value())["data"][settings_key].text()).value_or(""));
    const Value& pool = all["pools"][settings_.pool.name];
    if (pool.is_null()) return std::nullopt;
    const Value makeup = makeup_in(all, settings_.pool.name);
    const std::string& name = pool["generation"].text();
    const bool is_same =
        nodeconfig::changed_inputs(inputs_in(makeup), inputs_in(makeup_)).empty() &&
        (is_talos() ? keeps_talos_config(Secret(pool["config"].text()))
                    : name == name_from(makeup, k3s_text(first_k3s_inputs())));
    return is_same ? std::optional(name) : std::nullopt;
  }

 private:
  [[nodiscard]] bool is_talos() const { return spec_.distribution == fleet::Distribution::talos; }

  static std::string name_from(const Value& makeup, std::string_view guest) {
    return sha256_hex(to_json(makeup).append(guest)).substr(0, 12);
  }

  [[nodiscard]] std::string k3s_text(const Value& guest) const {
    return fleet::k3s_release(spec_.kubernetes) + to_json(guest);
  }

  /// Those that went into a name before state held any inputs, in their order.
  [[nodiscard]] Value first_k3s_inputs() const {
    Value first;
    for (const std::string& key :
         split("template image sshKeys k3s.config cloudInit network.gateway network.nameservers "
               "network.searchDomain network.ntp network.mtu network.certSANs backups "
               "mirrors.registries disks nics",
               ' ')) {
      first.set(key, guest_[key]);
    }
    return first;
  }

  /// Field by field. One that the delivered config lacks counts only if the file asks for it.
  [[nodiscard]] bool keeps_talos_config(const Secret& delivered) const {
    const auto wanted = nodeconfig::MachineConfig::parse(settings_.config);
    const auto changes_from = [&](const nodeconfig::MachineConfig& other) {
      return nodeconfig::diff_configs(other, wanted, spec_.talos.version);
    };
    fleet::Fleet bare_fleet;
    bare_fleet.name = fleet_.name;
    bare_fleet.mirrors.image_factory = "https://factory.talos.dev";
    fleet::Cluster bare_spec = spec_;
    bare_spec.network.ntp.clear();
    bare_spec.node_needs = {};
    fleet::Pool bare_pool = settings_.pool;
    bare_pool.talos.patches.clear();
    bare_pool.talos.annotations = {};
    bare_pool.machine.disks.clear();
    std::set<std::string> asked_for;
    for (const nodeconfig::FieldChange& change : changes_from(nodeconfig::MachineConfig::parse(
             nodeconfig::pool_config(bare_fleet, bare_spec, bare_pool, {}, cluster_.secrets())
                 .text()))) {
      asked_for.insert(change.path);
    }
    return std::ranges::none_of(changes_from(nodeconfig::MachineConfig::parse(delivered)),
                                [&](const nodeconfig::FieldChange& change) {
                                  return change.before || asked_for.contains(change.path);
                                });
  }

  node::Cluster& cluster_;
  const fleet::Fleet& fleet_;
  const fleet::Cluster& spec_;
  const PoolSettings& settings_;
  Value makeup_;
  Value guest_;
};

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
  const Value known = state.get({state_key, "generations", pool});
  Value recorded;
  for (const Value::Entry& input : inputs.entries()) {
    if (const Value* digest = known[0]["inputs"].find("guest." + input.key))
      recorded.set(input.key, *digest);
  }
  return nodeconfig::changed_inputs(recorded, inputs);
}

void keep_generation(node::ClusterState& state, const std::string& pool,
                     const std::vector<std::string>& names) {
  state.edit([&](Value& data) {
    std::vector<Value>& known = data.at(state_key).at("generations").at(pool).edit_items();
    // choose_generation() fills in what a copy lacks. The network's keys are in the makeup too.
    Value copy = known.front();
    for (const std::string& name : names) {
      copy.at("inputs").erase("guest." + name);
      copy.at("inputs").erase(name);
    }
    known.insert(known.begin(), std::move(copy));
  });
}

std::string generation_of(node::Cluster& cluster, const fleet::Fleet& fleet,
                          const fleet::Cluster& spec, const PoolSettings& settings,
                          const std::vector<std::string>& ssh_keys) {
  const Recipe recipe(cluster, fleet, spec, settings, ssh_keys);
  const std::string& pool = settings.pool.name;
  node::ClusterState& state = cluster.state();
  Value known = state.get({state_key, "generations", pool});
  const bool is_unrecorded = known.is_null() && !state.get({state_key, "pools", pool}).is_null();
  const auto delivered = is_unrecorded ? recipe.delivered_name() : std::nullopt;
  std::string name =
      choose_generation(known, recipe.inputs(), delivered.value_or(recipe.new_name()));
  state.edit([&](Value& data) { data.at(state_key).at("generations").set(pool, known); });
  return name;
}

}  // namespace slipway::autoscaler
