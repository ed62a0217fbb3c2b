#pragma once

// As much of Longhorn as slipway talks to, after longhorn-manager's Node types and webhook: disks,
// where replicas are, eviction and rebuilding. Replicas really live on the VM's disks, so one whose
// disk is deleted is lost.

#include <map>
#include <string>

#include "tests/day_two/rig.hpp"

namespace slipway::test {

class Longhorn {
 public:
  /// Installs it, with each mounted volume of each node as a disk.
  explicit Longhorn(Rig& rig);

  void add_volume(const std::string& name, int replicas);
  /// As "node/disk", sorted.
  Words places_of(const std::string& volume);
  Words disks();
  /// The disks that are closed to new replicas.
  Words closed_disks();

  /// Since the last volume was added: the fewest copies that any volume really had.
  int fewest_copies = 0;

 private:
  struct Replica {
    std::string volume;
    std::string node;
    std::string disk;
    /// The UUID of the machine that it was made on.
    std::string machine;
    Duration built_at;
  };

  void tick();
  void sync_nodes();
  void schedule(const std::string& volume, int wanted);
  void publish();
  [[nodiscard]] bool exists(const Replica& replica) const;
  [[nodiscard]] bool is_healthy(const Replica& replica) const;
  [[nodiscard]] std::string machine_of(const std::string& node) const;
  [[nodiscard]] std::string refusal_of(const Value& node, const Value& patch) const;

  Rig& rig_;
  std::map<std::string, Value> nodes_;
  std::map<std::string, int> volumes_;
  std::map<std::string, Replica> replicas_;
  /// By "node/disk": the machine on which Longhorn first saw it.
  std::map<std::string, std::string> disk_machines_;
  int made_ = 0;
  Duration next_pass_{};
};

}  // namespace slipway::test
