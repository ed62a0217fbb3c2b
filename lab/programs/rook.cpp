// Rook's operator: a Ceph cluster is as healthy as the nodes and disks that it was given.

#include <algorithm>

#include <fmt/core.h>

#include "base/text.hpp"
#include "lab/programs/all.hpp"

namespace slipway::lab::programs {
namespace {

constexpr Duration recovery_time = 1min;
constexpr int ceph_replicas = 3;

/// How many of the node's free disks the cluster takes.
std::int64_t count_osds(const Pass& pass, const Value& storage, const std::string& node) {
  const auto named = std::ranges::find_if(
      storage["nodes"].items(), [&](const Value& entry) { return entry["name"].text() == node; });
  const bool is_named = named != storage["nodes"].items().end();
  if (!is_named && !storage["useAllNodes"].is_true()) return 0;
  const Value& devices = (is_named ? *named : storage)["devices"];
  return std::ranges::count_if(pass.outside.machine(node).free_disks, [&](const auto& paths) {
    return storage["useAllDevices"].is_true() ||
           std::ranges::any_of(devices.items(), [&](const Value& device) {
             return is_one_of(device["name"].text(), paths);
           });
  });
}

class Rook final : public Program {
 public:
  void run(const Pass& pass) override {
    if (pass.running("rook-ceph-operator") == nullptr) return;
    for (const Value& ceph : pass.cluster.all("ceph.rook.io/v1", "CephCluster")) {
      if (timers_.is_due(pass, ceph, ceph["metadata"]["generation"].text(), 1min))
        prepare(pass, ceph);
      report_ceph(pass, ceph);
    }
    for (const Value& pool : pass.cluster.all("ceph.rook.io/v1", "CephBlockPool")) {
      if (!osds_.empty()) pass.cluster.set_status(pool, Value::map({{"phase", "Ready"}}));
    }
  }

 private:
  void prepare(const Pass& pass, const Value& ceph) {
    for (const Value& node : pass.cluster.all("v1", "Node")) {
      if (!kube::is_ready(node)) continue;
      const std::int64_t count = count_osds(pass, ceph["spec"]["storage"], name_of(node));
      if (count > 0) osds_[name_of(node)] = count;
    }
  }

  // An OSD is a Deployment, so a drain takes it down as surely as a reboot does.
  void report_ceph(const Pass& pass, const Value& ceph) {
    std::int64_t down = 0;
    for (const auto& [name, count] : osds_) {
      const Value& node = pass.cluster.find({"v1", "Node", "", name});
      if (!kube::is_ready(node) || node["spec"]["unschedulable"].is_true()) down += count;
    }
    if (down > 0) recovered_at_ = pass.elapsed() + pass.paced(recovery_time);
    Value details;
    const auto warn = [&](const char* check, const std::string& message) {
      details.set(check, Value::map({{"severity", "HEALTH_WARN"}, {"message", message}}));
    };
    if (down > 0) warn("OSD_DOWN", fmt::format("{} osds down", down));
    if (pass.elapsed() < recovered_at_) warn("PG_DEGRADED", "Degraded data redundancy");
    if (std::ssize(osds_) < ceph_replicas) {
      warn("TOO_FEW_OSDS",
           fmt::format("OSD count {} < osd_pool_default_size {}", osds_.size(), ceph_replicas));
    }
    Value status = Value::map({{"phase", "Ready"}, {"state", "Created"}});
    status.at("ceph").set("health", details.empty() ? "HEALTH_OK" : "HEALTH_WARN");
    if (!details.empty()) status.at("ceph").set("details", details);
    pass.cluster.set_status(ceph, status);
  }

  inside::Timers timers_;
  /// By node. Rook never removes one by itself.
  std::map<std::string, std::int64_t> osds_;
  Duration recovered_at_{};
};

}  // namespace

std::unique_ptr<Program> make_rook() { return std::make_unique<Rook>(); }

}  // namespace slipway::lab::programs
