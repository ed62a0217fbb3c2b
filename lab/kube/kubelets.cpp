#include "lab/kube/kubelets.hpp"

#include <algorithm>

#include "lab/kube/objects.hpp"

namespace slipway::lab::kube {
namespace {

constexpr Duration retry_period = 1s;
constexpr Duration object_retry_period = 3s;

}  // namespace

Kubelets::Kubelets(Login login, const Clock& clock, Duration lease_period)
    : login_(std::move(login)),
      clock_(clock),
      lease_period_(lease_period),
      admin_(login_(administrator())) {}

std::string Kubelets::step(const std::shared_ptr<const Declaration>& declared,
                           std::uint64_t changes) {
  try {
    if (declared != declared_ || changes != changes_ ||
        (retry_at_ && clock_.elapsed() >= *retry_at_)) {
      declared_ = declared;
      changes_ = changes;
      retry_at_.reset();
      start_and_stop(declared->kubelets);
      sync(declared->kubelets);
    }
    for (auto& [name, run] : runs_) run.agent.renew_lease(lease_period_);
    return {};
  } catch (const Error& error) {
    retry_at_ = clock_.elapsed() + retry_period;
    return error.what();
  }
}

void Kubelets::start_and_stop(const std::vector<Kubelet>& kubelets) {
  std::erase_if(runs_, [&](const auto& entry) {
    const auto kubelet = std::ranges::find(kubelets, entry.first, &Kubelet::name);
    return kubelet == kubelets.end() || kubelet->boot_id != entry.second.boot_id ||
           kubelet->version != entry.second.version;
  });
  for (const Kubelet& kubelet : kubelets) {
    if (runs_.contains(kubelet.name)) continue;
    Connection own = login_({"system:node:" + kubelet.name, {"system:nodes"}});
    runs_.emplace(kubelet.name,
                  Run{kubelet.boot_id, kubelet.version, {std::move(own), admin_, clock_}});
  }
}

void Kubelets::sync(const std::vector<Kubelet>& kubelets) {
  std::map<std::string, Value> nodes;
  for (Value& node : admin_.list({"v1", "Node"})) {
    Value& slot = nodes[name_of(node)];
    slot = std::move(node);
  }
  std::map<std::string, std::vector<Value>> pods;
  for (Value& pod : admin_.list({"v1", "Pod"})) {
    pods[pod["spec"]["nodeName"].text()].push_back(std::move(pod));
  }
  std::map<std::string, NodeStatus> statuses;
  for (const Kubelet& kubelet : kubelets) {
    const std::string& name = kubelet.name;
    // Of two machines with one name, the first has the Node; otherwise they would never settle.
    if (statuses.contains(name)) continue;
    KubeletAgent& agent = runs_.at(name).agent;
    statuses[name] = agent.sync(kubelet, std::move(nodes[name]), pods[name]);
    if (agent.awaits_objects() && !retry_at_) retry_at_ = clock_.elapsed() + object_retry_period;
    if (!statuses[name].problem.empty()) retry_at_ = clock_.elapsed() + retry_period;
  }
  statuses_ = std::move(statuses);
}

}  // namespace slipway::lab::kube
