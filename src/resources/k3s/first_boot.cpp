#include "resources/k3s/first_boot.hpp"

#include <fmt/core.h>

#include "base/digest.hpp"
#include "base/encoding.hpp"
#include "fleet/versions.hpp"
#include "nodeconfig/seed/inputs.hpp"
#include "nodeconfig/seed/seed.hpp"
#include "resources/node/machine.hpp"

namespace slipway::k3s {

nodeconfig::K3sCredentials credentials_for(node::Cluster& cluster, fleet::Role role) {
  const nodeconfig::TalosSecrets& bundle = cluster.secrets();
  return {bundle.kubernetes_ca.certificate,
          Secret(hex_encode(hmac_sha256(bundle.cluster_secret.reveal(), "k3s agent"))),
          role == fleet::Role::control_plane ? bundle.cluster_secret : Secret()};
}

std::vector<std::string> ssh_keys_of(secrets::Resolver& secrets, const fleet::Cluster& cluster) {
  std::vector<std::string> keys;
  int number = 0;
  for (const fleet::TextOrRef& item : cluster.cloud_init.ssh_keys) {
    const auto found = nodeconfig::read_ssh_keys(
        secrets.resolve(item).reveal(),
        fmt::format("item {} of clusters.{}.sshKeys", ++number, cluster.name));
    keys.insert(keys.end(), found.begin(), found.end());
  }
  return keys;
}

std::string release_for_new_node(const node::Cluster& cluster, const fleet::Cluster& spec,
                                 fleet::Role role) {
  const node::ClusterState& state = cluster.state();
  std::optional<Version> version;
  if (state.is_initialised()) {
    // etcd does not take a member that is older than all the others.
    if (role == fleet::Role::control_plane)
      version = Version::parse(state.get({"kubernetesReached"}).text());
    if (!version) version = Version::parse(state.get({"kubernetes"}).text());
  }
  return fleet::k3s_release(version.value_or(spec.kubernetes));
}

Secret make_first_boot_iso(node::Cluster& cluster, const vm::Vm& vm, const vm::Spec& spec,
                           secrets::Resolver& secrets, bool is_founder) {
  const vm::VmRecord& record = vm.record();
  node::ClusterState& state = cluster.state();
  nodeconfig::K3sNode node{spec.fleet,
                           spec.cluster,
                           spec.node,
                           node::facts_of(record, spec.cluster),
                           release_for_new_node(cluster, spec.cluster, record.role),
                           credentials_for(cluster, record.role),
                           ssh_keys_of(secrets, spec.cluster)};
  if (is_founder && !state.is_initialised()) {
    // No other server is made, and no VIP exists, until this one has been seen working. So an
    // earlier founder that is gone has taken the whole of its etcd with it.
    state.commit(
        [&](Value& data) { data.at("init").set("node", record.node).set("uuid", record.uuid); });
    const nodeconfig::TalosSecrets& bundle = cluster.secrets();
    node.credentials.founding = {bundle.kubernetes_ca, bundle.aggregator_ca, bundle.etcd_ca,
                                 bundle.service_account_key};
  }
  const Value inputs =
      nodeconfig::k3s_first_boot_inputs(spec.fleet, spec.cluster, spec.node, node.ssh_keys);
  state.note_for(record.node, &node::NodeState::first_boot,
                 Value::map({{"release", node.release}, {"inputs", inputs}}));
  return nodeconfig::seed_iso(nodeconfig::make_seed(spec.cluster, spec.node, node.facts,
                                                    record.uuid, nodeconfig::k3s_user_data(node)));
}

Value first_boot_inputs(const vm::Spec& spec, secrets::Resolver& secrets) {
  return nodeconfig::k3s_first_boot_inputs(spec.fleet, spec.cluster, spec.node,
                                           ssh_keys_of(secrets, spec.cluster));
}

std::vector<std::string> changed_inputs(const Value& given, const Value& inputs) {
  std::vector<std::string> names = nodeconfig::changed_inputs(given["inputs"], inputs);
  std::erase_if(names,
                [&](const std::string& name) { return inputs[name] == given["kept"][name]; });
  return names;
}

bool can_do_without(const std::string& input) { return input != "disks" && input != "nics"; }

std::vector<std::string> first_boot_changes(const node::Cluster& cluster, const vm::Spec& spec,
                                            secrets::Resolver& secrets) {
  const Value given = cluster.state().node(spec.node.name).first_boot;
  if (given.is_null()) return {};
  std::vector<std::string> fields = changed_inputs(given, first_boot_inputs(spec, secrets));
  for (std::string& field : fields) field += " changed, and is read only at first boot";
  // A cluster that never started cannot be upgraded, and the release may be why it did not.
  const std::string release = release_for_new_node(cluster, spec.cluster, spec.node.role);
  if (!cluster.state().is_initialised() && given["release"].text() != release)
    fields.push_back(fmt::format("k3s: {} -> {}", given["release"].text(), release));
  return fields;
}

}  // namespace slipway::k3s
