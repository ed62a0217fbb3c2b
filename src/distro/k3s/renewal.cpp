#include "distro/k3s/renewal.hpp"

#include "base/digest.hpp"
#include "base/text.hpp"
#include "clients/kube/nodes.hpp"
#include "fleet/model/versions.hpp"
#include "nodeconfig/k3s/objects.hpp"

namespace slipway::k3s {
namespace {

constexpr const char* jobs_path = "/apis/batch/v1/namespaces/kube-system/jobs";

/// A node's own name may leave no room.
std::string job_for(const std::string& node) {
  return "slipway-renewal-" + sha256_hex(node).substr(0, 10);
}

}  // namespace

Renewal::Renewal(node::LiveCluster& cluster, const fleet::Cluster& spec)
    : Resource({cluster.name(), "renewal", cluster.name()}), cluster_(cluster), spec_(spec) {}

bool Renewal::is_needed(const node::LiveCluster& cluster) {
  return !cluster.state().read().k3s.renews;
}

engine::Observation Renewal::observe() {
  jobs_.clear();
  for (const auto& [name, node] : kube::list_nodes(cluster_.kube())) {
    const auto job = cluster_.kube().get(std::string(jobs_path) + "/" + job_for(name));
    // A node that is down runs its Job when it is back.
    if (node.is_ready || !job) jobs_[name] = job.value_or(Value());
  }
  return {};
}

engine::Diff Renewal::diff() const {
  return {
      .changes = {{address(), engine::Action::create,
                   "a timer on each node, without which k3s's certificates expire after a year"}}};
}

engine::Outcome Renewal::act(const engine::ReportTransfer& /*report*/) {
  std::vector<std::string> awaited;
  for (const auto& [node, job] : jobs_) {
    if (job.is_null()) {
      cluster_.state().fence();
      cluster_.kube().create(
          jobs_path,
          nodeconfig::renewal_job(job_for(node), node, fleet::k3s_release(spec_.kubernetes)));
    }
    if (job["status"]["succeeded"].to_int().value_or(0) == 0) awaited.push_back(node);
  }
  if (!awaited.empty()) {
    return engine::Waiting{.what = "the Jobs that install it",
                           .seen = "on " + printable(join(awaited, ", ")),
                           .hint =
                               "look at the Jobs slipway-renewal-* in kube-system, and delete "
                               "one that has failed"};
  }
  cluster_.state().commit([](auto& it) { it.k3s.renews = true; });
  return engine::Done{"installed"};
}

}  // namespace slipway::k3s
