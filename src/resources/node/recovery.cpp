#include "resources/node/recovery.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.hpp"
#include "resources/node/etcd.hpp"

namespace slipway::node {

using engine::Outcome;
using engine::Waiting;

namespace {

talos::Service etcd_service(const Machine& machine) {
  const std::vector<talos::Service> services = machine.client().services();
  const auto found = std::ranges::find(services, "etcd", &talos::Service::id);
  return found != services.end() ? *found : talos::Service{.state = "not loaded"};
}

}  // namespace

EtcdRecovery::EtcdRecovery(Cluster& cluster, Snapshot snapshot,
                           std::vector<Machine*> control_planes)
    : Resource({cluster.name(), "etcd", cluster.name()}),
      cluster_(cluster),
      snapshot_(std::move(snapshot)),
      control_planes_(std::move(control_planes)) {
  const bool was_begun = !cluster.state().get({"restoring"}).is_null();
  for (const Machine* machine : control_planes_) {
    if (machine->vm().is_gone()) continue;
    must_wipe_ = true;
    loses_data_ = loses_data_ || !was_begun || cluster.state().has_joined(machine->name());
  }
}

engine::Observation EtcdRecovery::survey() {
  try {
    was_healthy_ = loses_data_ && EtcdView::observe(cluster_).voters() > 0;
  } catch (const Error&) {
    // That is what a restore is for.
  }
  return {};
}

engine::Diff EtcdRecovery::diff() const {
  engine::Diff diff;
  diff.changes.push_back({address(), must_wipe_ ? engine::Action::replace : engine::Action::create,
                          "from the snapshot of " + format_time(snapshot_.taken),
                          loses_data_ ? engine::Disruption::data_loss : engine::Disruption::none});
  if (was_healthy_) {
    diff.warnings.push_back(
        fmt::format("etcd of cluster {} has quorum, and all that it has stored since {} will be "
                    "lost; if only slipway's state is missing, use --state-only",
                    cluster_.name(), format_time(snapshot_.taken)));
  }
  return diff;
}

Outcome EtcdRecovery::act(const engine::ReportTransfer& /*report*/) {
  try {
    if (!are_blank_) {
      if (auto waiting = wipe()) return *waiting;
    }
    return recover();
  } catch (const talos::RpcError& error) {
    if (error.kind() != ErrorKind::transient) throw;
    return Waiting{.what = "the control planes to take the next step", .seen = error.what()};
  }
}

std::optional<Waiting> EtcdRecovery::wipe() {
  // Nothing is wiped unless all can be: one that kept its data could form a second cluster.
  for (Machine* machine : control_planes_) {
    machine->observe();
    if (machine->is_configured() || wiped_during_.contains(machine->name())) continue;
    return Waiting{"every control plane to answer", machine->name() + ": " + machine->condition(),
                   10min, "restart or delete that VM in Proxmox, then run the restore again"};
  }
  std::vector<std::string> unready;
  for (const Machine* machine : control_planes_) {
    const std::string& name = machine->name();
    if (!machine->is_configured()) {
      unready.push_back(name + " is restarting");
      continue;
    }
    const talos::Client client = machine->client();
    const std::string boot_id = client.boot_id();
    const auto wiped = wiped_during_.find(name);
    const bool is_first_wipe = must_wipe_ && wiped == wiped_during_.end();
    const std::string etcd = etcd_service(*machine).state;
    if (wiped != wiped_during_.end() && wiped->second == boot_id) {
      unready.push_back(name + " is being wiped");
    } else if (is_first_wipe || etcd == "Running") {
      // One that came back early may have joined those that were not yet wiped.
      cluster_.state().commit([](Value& data) { data.set("restoring", true); });
      if (client.machine_status().stage != talos::Stage::resetting) {
        client.reset({.graceful = false, .reboot = true, .partitions = {"EPHEMERAL"}});
      }
      wiped_during_[name] = boot_id;
      unready.push_back(name + " is being wiped");
    } else if (etcd != "Preparing") {
      unready.push_back(fmt::format("etcd on {} is {}", name, printable(etcd)));
    }
  }
  if (!unready.empty()) {
    return Waiting{"every control plane to be without etcd data", join(unready, "; "), 20min,
                   "look at their consoles, then run the restore again"};
  }
  const vm::VmRecord& founder = control_planes_.front()->vm().record();
  cluster_.state().commit([&](Value& data) {
    data.set("restoring", true).at("init").set("node", founder.node).set("uuid", founder.uuid);
    for (const Machine* machine : control_planes_) {
      data.at("nodes").at(machine->name()).erase("joined");
    }
  });
  are_blank_ = true;
  return std::nullopt;
}

Outcome EtcdRecovery::recover() {
  Machine& founder = *control_planes_.front();
  Waiting waiting{.what = "etcd to start from the snapshot on " + founder.name(),
                  .limit = 15min,
                  .hint = "run `talosctl logs etcd` against it, then run the restore again"};
  founder.observe();
  if (!founder.is_configured()) {
    waiting.seen = founder.condition();
    return waiting;
  }
  const talos::Client client = founder.client();
  const talos::Service etcd = etcd_service(founder);
  if (etcd.state == "Running" && client.etcd_status().leader != 0) return engine::Done{"restored"};
  waiting.seen = printable(fmt::format("it is {}: {}", etcd.state, etcd.detail));
  if (has_started_ || etcd.state != "Preparing") return waiting;
  client.upload_etcd_snapshot(snapshot_.bytes);
  cluster_.state().fence();
  client.bootstrap_from_snapshot();
  has_started_ = true;
  return waiting;
}

Reunion::Reunion(Cluster& cluster, std::set<std::string> past_machines)
    : Resource({cluster.name(), "nodes", cluster.name()}),
      cluster_(cluster),
      past_machines_(std::move(past_machines)) {}

Outcome Reunion::act(const engine::ReportTransfer& /*report*/) {
  if (!restarted_) restart_kubelets();
  const std::map<std::string, kube::Node> nodes = cluster_.nodes();
  for (const auto& [name, node] : nodes) {
    if (!past_machines_.contains(node.machine_uuid) ||
        !cluster_.state().of_node(name, "vm").is_null()) {
      continue;
    }
    cluster_.state().fence();
    cluster_.kube().remove(kube::node_path(node.name), node.uid);
  }
  cluster_.state().commit([](Value& data) { data.erase("restoring"); });
  for (const auto& [name, uuid] : *restarted_) {
    if (nodes.contains(name) && nodes.at(name).machine_uuid == uuid) continue;
    return Waiting{"the workers to register", name + " has not", 5min,
                   "etcd is restored; run `slipway reboot` on that node"};
  }
  return engine::Done{"registered"};
}

/// A kubelet registers only when it starts, and its watches wait for revisions that are now gone.
void Reunion::restart_kubelets() {
  std::map<std::string, std::string> restarted;
  for (const vm::VmRecord& record : cluster_.state().records()) {
    if (record.role != fleet::Role::worker || !record.address()) continue;
    try {
      const talos::Client client = cluster_.talos(record.address()->str()).with_timeout(3s);
      if (client.machine_uuid() != record.uuid) continue;
      client.restart_service("kubelet");
      restarted[record.node] = record.uuid;
    } catch (const talos::RpcError&) {
      // A worker that is down starts its kubelet when it comes back.
    }
  }
  restarted_ = restarted;
}

}  // namespace slipway::node
