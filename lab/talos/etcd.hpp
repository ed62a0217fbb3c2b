#pragma once

// One etcd cluster's membership, and the Kubernetes that lives in it. Each member's disk says
// which cluster it belongs to, so bootstrapping a second disk makes a second cluster.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "lab/kube/cluster.hpp"
#include "lab/machine/hardware.hpp"
#include "lab/talos/views.hpp"

namespace slipway::lab::talos {

class MachineConfig;
class Node;
struct World;

/// When it runs out; unset while it is not running.
using Timer = std::optional<Duration>;

struct EtcdMember {
  std::uint64_t id = 0;
  std::string hostname;
  Ipv4 address;
  std::weak_ptr<Volume> disk;
  bool is_learner = false;
  bool has_started = false;
};

class Etcd {
 public:
  /// Makes the node its first member. With a snapshot, Kubernetes starts from that.
  Etcd(World& world, Node& founder, std::string snapshot);

  [[nodiscard]] int id() const { return id_; }
  [[nodiscard]] const std::vector<EtcdMember>& members() const { return members_; }
  [[nodiscard]] const EtcdMember* find(std::uint64_t member) const;
  /// 0 without quorum.
  [[nodiscard]] std::uint64_t leader() const { return leader_; }
  [[nodiscard]] std::uint64_t term() const { return term_; }
  /// The node that runs that member now, or null.
  [[nodiscard]] Node* runner_of(std::uint64_t member) const;
  /// A voter that runs and reaches a majority.
  [[nodiscard]] bool is_healthy(std::uint64_t member) const;
  [[nodiscard]] const ClusterRecord& record() const { return record_; }
  [[nodiscard]] const std::shared_ptr<kube::Cluster>& kubernetes() const { return kubernetes_; }
  [[nodiscard]] bool has_flannel() const { return has_flannel_; }
  /// No disk holds its data any more.
  [[nodiscard]] bool is_lost() const;

  // These need quorum, and throw Error with etcd's refusal.
  void add_learner(Node& node);
  void remove(std::uint64_t member);
  void promote(std::uint64_t member);
  void move_leader(std::uint64_t member);

  /// Works out quorum, the leader and the VIP's holder from which nodes run now.
  void update();
  /// Tells Kubernetes where it is served, and which kubelets and manifests it has.
  void publish();

 private:
  void enrol(Node& node, bool is_learner);
  void update_vip();
  void publish_configs(const std::vector<const Node*>& servers);

  World& world_;
  int id_;
  ClusterRecord& record_;
  std::vector<EtcdMember> members_;
  std::vector<std::uint64_t> healthy_;
  std::uint64_t leader_ = 0;
  std::uint64_t term_ = 1;
  Timer vip_timer_;

  std::shared_ptr<kube::Cluster> kubernetes_;
  bool has_flannel_ = false;
  std::vector<Ipv4> served_at_;
  std::vector<std::shared_ptr<const kube::Kubelet>> kubelets_;
  std::vector<std::shared_ptr<const MachineConfig>> configs_;
};

}  // namespace slipway::lab::talos
