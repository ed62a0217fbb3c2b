#pragma once

// A cluster named "a" that is already running, and ways to look at it from outside slipway.

#include <optional>
#include <string>

#include <gmock/gmock.h>

#include "clients/talos/client.hpp"
#include "tests/harness/world.hpp"

namespace slipway::test {

/// Each is the keys of a flow map.
struct Shape {
  std::string control_plane = "count: 3";
  std::string workers = "w: {count: 2}";
  std::string cluster = {};
  /// Whole lines at the top level.
  std::string fleet = {};

  [[nodiscard]] std::string text() const;
};

class Rig {
 public:
  /// Applies the shape, unless told not to.
  explicit Rig(Shape first, bool is_created = true);

  /// Writes `shape` to the fleet file.
  void save() { world.rewrite(shape.text()); }
  /// These save first. Agreeing to data loss is always explicit.
  Outcome apply(const Words& flags = {});
  testing::AssertionResult converges(const Words& flags = {});
  /// Each change of the plan as "action kind name disruption".
  Words plan();
  /// Both plan and apply fail, saying all of this, and neither changes anything.
  testing::AssertionResult refuses(const Words& said);

  lab::proxmox::VmView vm(const std::string& name) { return world.proxmox().find_vm(name).value(); }
  lab::talos::NodeView talos(const std::string& name) {
    return world.site().find_node(name).value();
  }
  /// An administrator's call under that VM's path.
  Value administer(const std::string& name, const std::string& method, const std::string& below,
                   const Parameters& parameters = {});
  /// With the administrator's certificate, as talosctl would call.
  talos::Client talosctl(const std::string& name);
  lab::kube::Api& kube();
  Words vm_names();
  Words node_names();
  Words cordoned_nodes();
  Words etcd_members(const std::string& asked = "a-cp-1");
  /// How often each VM has been powered on, and its system has booted, by name.
  std::map<std::string, std::pair<int, int>> restarts();
  /// Requests to Proxmox or Talos that change something.
  [[nodiscard]] Words writes();

  /// A Deployment "web" whose pods prefer no node, with a budget. Returns once it is available.
  void deploy(int replicas, int min_available);
  /// etcd has had one start, has never lost quorum, and had at most that many voters down at once.
  testing::AssertionResult kept_quorum(int most_down = 1);

  Shape shape;
  World world;
  /// After deploy(): the fewest of its pods that really ran at any instant.
  int fewest_pods = 0;

 private:
  int running_pods();

  std::optional<lab::kube::Api> kube_;
};

inline const Words losing_data = {"--allow-data-loss", "a"};

}  // namespace slipway::test
