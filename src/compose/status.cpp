#include "compose/status.hpp"

#include <algorithm>
#include <list>

#include "compose/cluster_api.hpp"
#include "compose/cni.hpp"
#include "compose/component_status.hpp"
#include "compose/roster.hpp"
#include "compose/scaling.hpp"
#include "resources/node/k3s_etcd.hpp"

namespace slipway::compose {
namespace {

using State = vm::Vm::State;

NodeStatus status_of(const vm::Vm& vm, const std::map<std::string, kube::Node>* nodes) {
  const vm::VmRecord& record = vm.record();
  NodeStatus status{record.node, record.role, record.pool, record.host, record.vmid};
  if (record.address()) status.address = record.address()->str();
  if (nodes != nullptr) {
    const auto found = nodes->find(record.node);
    const bool is_registered = found != nodes->end() && found->second.machine_uuid == record.uuid;
    status.is_ready = is_registered && found->second.is_ready;
    status.detail = is_registered ? found->second.why_not_ready : "it has not joined";
    if (is_registered) status.kubelet = found->second.kubelet_version;
    if (status.detail.empty() && found->second.is_cordoned) status.detail = "cordoned";
  }
  // A Node stays Ready for a while after its VM has stopped.
  if (vm.state() == State::unknown) {
    status.detail = vm.last_observation().why;
    if (status.is_ready == true) status.is_ready.reset();
  } else if (!vm.is_running()) {
    status.is_ready = false;
    status.detail = vm.is_gone() ? "its VM does not exist" : "its VM is not running";
  } else if (vm.is_paused()) {
    status.is_ready = false;
    status.detail = vm.condition();
  }
  return status;
}

/// Returns the Nodes, or null if they cannot be seen.
const std::map<std::string, kube::Node>* look_inside(node::Cluster& cluster,
                                                     ClusterStatus& status) {
  if (!cluster.state().is_initialised()) {
    status.problems.emplace_back("it has not been created; run `slipway apply`");
    return nullptr;
  }
  const nodeconfig::TalosSecrets& secrets = cluster.secrets();
  for (const auto& [name, ca] :
       {std::pair("Talos CA", &secrets.os_ca), std::pair("Kubernetes CA", &secrets.kubernetes_ca),
        std::pair("aggregator CA", &secrets.aggregator_ca),
        std::pair("etcd CA", &secrets.etcd_ca)}) {
    if (ca == &secrets.os_ca && node::is_k3s(cluster)) continue;
    status.certificates.push_back({name, pki::inspect(ca->certificate).validity.not_after});
  }
  try {
    if (cluster.state().get({"fixed", "distribution"}) != "kubeadm") {
      const node::EtcdView view = node::EtcdView::observe(cluster);
      status.etcd = view.members;
      if (const auto problem = view.problem_besides(nullptr)) status.problems.push_back(*problem);
    }
  } catch (const Error& error) {
    status.problems.emplace_back(error.what());
  }
  try {
    const auto& nodes = cluster.surveyed_nodes();
    if (const auto problem = cni_problem(cluster)) status.problems.push_back(*problem);
    return &nodes;
  } catch (const Error& error) {
    status.problems.emplace_back(error.what());
    return nullptr;
  }
}

ClusterStatus read_cluster(Workspace& workspace, const std::string& name) {
  node::Cluster& cluster = workspace.cluster(name);
  ClusterStatus status{name};
  std::list<vm::Vm> vms;
  const std::map<std::string, kube::Node>* nodes = nullptr;
  std::vector<std::function<void()>> looks = {[&] { nodes = look_inside(cluster, status); }};
  for (const vm::VmRecord& record : cluster.state().records()) {
    vm::Vm& vm = vms.emplace_back(workspace.inventory(), cluster.state(),
                                  owner_of(workspace.fleet(), cluster), record);
    looks.emplace_back([&vm] { vm.survey(); });
  }
  engine::run_all(looks, workspace.execution());

  for (const vm::Vm& vm : vms) status.nodes.push_back(status_of(vm, nodes));
  if (const fleet::Cluster* spec = workspace.fleet().find_cluster(name);
      spec != nullptr && spec->managed_by.empty()) {
    for (const fleet::Node& node : spec->nodes) {
      if (cluster.state().node(node.name).has_vm) continue;
      status.nodes.push_back({.name = node.name,
                              .role = node.role,
                              .pool = node.pool,
                              .is_ready = false,
                              .detail = "it has not been created"});
    }
  }
  add_machine_status(workspace, status);
  std::ranges::sort(status.nodes, {}, [](const NodeStatus& node) {
    return std::tuple(node.role, node.pool, node.name.size(), node.name);
  });
  status.components = read_components(workspace, name, nodes != nullptr);
  status.is_healthy =
      status.problems.empty() &&
      std::ranges::count(status.components, false, &ComponentStatus::is_ready) == 0 &&
      std::ranges::all_of(status.nodes,
                          [](const NodeStatus& node) { return node.is_ready == true; });
  add_on_demand_status(workspace, status);
  return status;
}

}  // namespace

std::vector<ClusterStatus> read_status(Workspace& workspace,
                                       const std::vector<std::string>& clusters) {
  std::vector<ClusterStatus> all;
  all.reserve(clusters.size());
  for (const std::string& name : clusters) all.push_back(read_cluster(workspace, name));
  return all;
}

}  // namespace slipway::compose
