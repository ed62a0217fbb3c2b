#include "autoscaler/worker_config.hpp"

#include "base/text.hpp"
#include "nodeconfig/k3s/on_demand.hpp"
#include "nodeconfig/seed/seed.hpp"
#include "nodeconfig/talos/site_settings.hpp"
#include "resources/node/machine.hpp"

namespace slipway::autoscaler {
namespace {

/// Talos labels a Node some time after it has registered. One that is Ready without its labels does
/// not fit the pods that it was added for, and cluster-autoscaler would add another.
void register_with_labels(Value& machine) {
  std::vector<std::string> labels;
  for (const auto& [key, value, mark] : machine["nodeLabels"].entries()) {
    if (fleet::kubelet_may_set_label(key)) labels.push_back(key + "=" + value.text());
  }
  Value& flag = machine.at("kubelet").at("extraArgs").at("node-labels");
  if (flag.is_list()) return flag.push(join(labels, ","));
  if (!flag.text().empty()) labels.push_back(flag.text());
  flag = join(labels, ",");
}

}  // namespace

Secret worker_config(const vm::Spec& spec, const PoolSettings& pool, const Instance& instance) {
  const nodeconfig::NodeFacts facts = node::facts_of(instance.vm.value(), spec.cluster);
  if (spec.cluster.distribution == fleet::Distribution::k3s) {
    return nodeconfig::k3s_on_demand_user_data(pool.config, instance.name, facts,
                                               instance.id(spec.fleet.name));
  }
  auto config = nodeconfig::MachineConfig::parse(pool.config);
  Value& machine = config.main.at("machine");
  if (config.find("HostnameConfig") == nullptr)
    machine.at("network").set("hostname", instance.name);
  if (!machine["nodeLabels"].contains("topology.kubernetes.io/zone"))
    machine.at("nodeLabels").set("topology.kubernetes.io/zone", facts.host);
  register_with_labels(machine);
  // Set by the kubelet, it is there from the Node's first moment, with or without a cloud
  // controller.
  machine.at("kubelet").at("extraConfig").set("providerID", instance.id(spec.fleet.name));
  nodeconfig::set_links(config, nodeconfig::links_of(spec.cluster, spec.node, facts), std::nullopt);
  return config.text();
}

Secret worker_seed(const vm::Spec& spec, const PoolSettings& pool, const Instance& instance) {
  const vm::VmRecord& record = instance.vm.value();
  return nodeconfig::seed_iso(
      nodeconfig::make_seed(spec.cluster, spec.node, node::facts_of(record, spec.cluster),
                            record.uuid, worker_config(spec, pool, instance)));
}

}  // namespace slipway::autoscaler
