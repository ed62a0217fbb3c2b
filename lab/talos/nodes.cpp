#include "lab/talos/nodes.hpp"

#include <algorithm>

#include "lab/talos/api.hpp"
#include "lab/talos/node.hpp"

namespace slipway::lab::talos {
namespace {

/// Far more than any chain of steps without a wait needs.
constexpr int max_passes = 100;

}  // namespace

bool World::has_waited(Timer& timer, Duration duration) {
  if (!timer) deadlines.insert(*(timer = now + duration));
  if (now < *timer) return false;
  timer.reset();
  return has_changed = true;
}

Node* World::reach(const Node* from, Ipv4 address) const {
  const auto port = from == nullptr ? network.reach(address) : network.reach(from->port(), address);
  const auto found = std::ranges::find_if(
      nodes, [&](const Node* node) { return node->port() == port && node->is_alive(); });
  return found == nodes.end() ? nullptr : *found;
}

Etcd* World::find_etcd(int id) {
  const auto found = std::ranges::find(etcds, id, &Etcd::id);
  return found == etcds.end() ? nullptr : &*found;
}

Nodes::Nodes(Network& network, kube::Backend& kubernetes, const Clock& clock, Pace pace,
             Surroundings surroundings)
    : world_(std::make_unique<World>(
          World{network, kubernetes, clock, pace, std::move(surroundings)})) {
  world_->now = clock.elapsed();
}

Nodes::~Nodes() = default;

std::unique_ptr<Guest> Nodes::power_on(const Hardware& hardware) {
  return std::make_unique<Node>(*world_, hardware);
}

void Nodes::settle() {
  World& world = *world_;
  for (int pass = 0; world.has_changed && pass < max_passes; ++pass) {
    world.has_changed = false;
    for (Node* node : world.nodes) node->step();
    for (Etcd& etcd : world.etcds) etcd.update();
    if (world.has_changed) continue;
    // Only a settled state is published, so Kubernetes sees no flicker.
    world.etcds.remove_if([](const Etcd& etcd) { return etcd.is_lost(); });
    for (Etcd& etcd : world.etcds) etcd.publish();
  }
}

void Nodes::catch_up() {
  World& world = *world_;
  const Duration target = world.clock.elapsed();
  settle();
  while (!world.deadlines.empty() && *world.deadlines.begin() <= target) {
    world.now = std::max(world.now, world.deadlines.extract(world.deadlines.begin()).value());
    world.has_changed = true;
    settle();
  }
  world.now = target;
}

void Nodes::tick() {
  world_->has_changed = true;
  catch_up();
}

std::vector<Listener> Nodes::listeners() const {
  std::map<Ipv4, Listener> open;
  for (const Node* node : world_->nodes) {
    for (const Binding& binding : node->state().attachment.bindings) {
      if (auto listener = listener_at(binding.address.address)) open[listener->address] = *listener;
    }
  }
  std::vector<Listener> sorted;
  sorted.reserve(open.size());
  for (auto& [address, listener] : open) sorted.push_back(std::move(listener));
  return sorted;
}

std::optional<Listener> Nodes::listener_at(Ipv4 address) const {
  const Node* node = world_->reach(nullptr, address);
  return node == nullptr ? std::nullopt : node->listener(address);
}

RpcResponse Nodes::serve(Ipv4 address, const RpcRequest& request) {
  RpcResponse response = answer(*world_, address, request);
  settle();
  return response;
}

Faults& Nodes::faults() { return world_->faults; }

Trust& Nodes::trust() { return world_->trust; }

std::vector<NodeView> Nodes::views() const {
  std::vector<NodeView> all;
  all.reserve(world_->nodes.size());
  for (const Node* node : world_->nodes) all.push_back(node->view());
  std::ranges::sort(all, {}, &NodeView::vmid);
  return all;
}

ClusterRecord Nodes::record(const std::string& cluster) const {
  ClusterRecord newest{cluster};
  for (const auto& [ca, record] : world_->records) {
    if (record.name == cluster) newest = record;
  }
  return newest;
}

void Nodes::clear_outages() {
  for (auto& [ca, record] : world_->records) {
    record.has_lost_quorum = false;
    record.most_control_planes_down = 0;
  }
}

std::shared_ptr<kube::Cluster> Nodes::kubernetes(const std::string& cluster) const {
  std::shared_ptr<kube::Cluster> newest;
  for (const Etcd& etcd : world_->etcds) {
    if (etcd.record().name == cluster) newest = etcd.kubernetes();
  }
  return newest;
}

}  // namespace slipway::lab::talos
