#include "lab/kube/kubelets.hpp"

#include "lab/kube/objects.hpp"

namespace slipway::lab::kube {
namespace {

constexpr Duration retry_period = 1s;
constexpr Duration object_retry_period = 3s;
/// Listing all Nodes and pods costs less than reading them singly in a cluster of this size, or
/// when one node in `listed_share` is due.
constexpr std::size_t most_nodes_always_listed = 16;
constexpr std::size_t listed_share = 4;

}  // namespace

Kubelets::Kubelets(Login login, const Clock& clock)
    : login_(std::move(login)), clock_(clock), admin_(login_(administrator())) {}

std::string Kubelets::step(const std::shared_ptr<const Declaration>& declared, const NodeNews& news,
                           Duration lease_period) {
  try {
    note(news);
    if (declared != declared_) start_and_stop(declared->kubelets);
    declared_ = declared;
    sync_due(lease_period);
    renew_leases(lease_period);
    return {};
  } catch (const Error& error) {
    for (auto& [name, run] : runs_) run.due_at = clock_.elapsed() + retry_period;
    return error.what();
  }
}

void Kubelets::note(const NodeNews& news) {
  const Duration now = clock_.elapsed();
  if (news.is_general) {
    for (auto& [name, run] : runs_) run.due_at = now;
  }
  for (const auto& [name, pods] : news.nodes) {
    pods_[name].insert(pods.begin(), pods.end());
    if (const auto run = runs_.find(name); run != runs_.end()) run->second.due_at = now;
  }
}

void Kubelets::start_and_stop(const std::vector<Kubelet>& kubelets) {
  // Of two machines with one name, the first has the Node; otherwise they would never settle.
  std::map<std::string, const Kubelet*> wanted;
  for (const Kubelet& kubelet : kubelets) wanted.emplace(kubelet.name, &kubelet);
  std::erase_if(runs_, [&](const auto& entry) {
    const auto found = wanted.find(entry.first);
    const Kubelet& running = entry.second.kubelet;
    return found == wanted.end() || found->second->boot_id != running.boot_id ||
           found->second->version != running.version;
  });
  std::erase_if(statuses_, [&](const auto& entry) { return !runs_.contains(entry.first); });
  for (const auto& [name, kubelet] : wanted) {
    if (!runs_.contains(name)) {
      Connection own = login_({"system:node:" + name, {"system:nodes"}});
      runs_.emplace(name, Run{{}, {std::move(own), admin_, clock_}});
    }
    Run& run = runs_.at(name);
    if (run.kubelet == *kubelet) continue;
    run.kubelet = *kubelet;
    run.due_at = clock_.elapsed();
  }
}

void Kubelets::sync_due(Duration lease_period) {
  const Duration now = clock_.elapsed();
  std::vector<Run*> due;
  for (auto& [name, run] : runs_) {
    if (run.due_at && *run.due_at <= now) due.push_back(&run);
  }
  if (due.empty()) return;
  const bool lists =
      runs_.size() <= most_nodes_always_listed || due.size() * listed_share >= runs_.size();
  std::map<std::string, Reading> listed;
  if (lists) listed = read_all();
  renewed_at_ = clock_.elapsed();
  for (Run* run : due) {
    const std::string& name = run->kubelet.name;
    sync(*run, lists ? std::move(listed[name]) : read(name));
    // A long round must not make the other nodes miss their heartbeats.
    if (clock_.elapsed() - renewed_at_ >= lease_period / 2) renew_leases(lease_period);
  }
}

void Kubelets::sync(Run& run, Reading reading) {
  const NodeStatus status = run.agent.sync(run.kubelet, std::move(reading.node), reading.pods);
  statuses_[run.kubelet.name] = status;
  run.due_at.reset();
  if (run.agent.awaits_objects()) run.due_at = clock_.elapsed() + object_retry_period;
  if (!status.problem.empty()) run.due_at = clock_.elapsed() + retry_period;
}

std::map<std::string, Kubelets::Reading> Kubelets::read_all() {
  std::map<std::string, Reading> readings;
  for (Value& node : admin_.list({"v1", "Node"})) {
    Reading& reading = readings[name_of(node)];
    reading.node = std::move(node);
  }
  std::vector<Value> pods = admin_.list({"v1", "Pod"});
  pods_.clear();
  for (Value& pod : pods) {
    const std::string node = pod["spec"]["nodeName"].text();
    pods_[node].insert(Ref::of(pod));
    readings[node].pods.push_back(std::move(pod));
  }
  return readings;
}

Kubelets::Reading Kubelets::read(const std::string& node) {
  Reading reading{admin_.get({"v1", "Node", "", node}).value_or(Value())};
  std::erase_if(pods_[node], [&](const Ref& ref) {
    std::optional<Value> pod = admin_.get(ref);
    if (!pod || (*pod)["spec"]["nodeName"].text() != node) return true;
    reading.pods.push_back(std::move(*pod));
    return false;
  });
  return reading;
}

void Kubelets::renew_leases(Duration period) {
  for (auto& [name, run] : runs_) run.agent.renew_lease(period);
  renewed_at_ = clock_.elapsed();
}

}  // namespace slipway::lab::kube
