#pragma once

#include <string>
#include <vector>

#include "base/files.hpp"
#include "base/process.hpp"
#include "nodeconfig/talos/base_config.hpp"
#include "nodeconfig/talos/machine_config.hpp"

namespace slipway::nodeconfig {

/// Made once for each run.
const TalosSecrets& test_secrets();
/// "hunter2-NAME", for any reference.
Secret test_secret(const fleet::SecretRef& ref);
BaseSettings base_settings(int contract, fleet::Role role = fleet::Role::control_plane);
fleet::Patch patch_of(const std::string& yaml);

/// A fleet called `site` whose cluster `c` has these lines, each indented by four spaces here.
fleet::Fleet fleet_with(const std::string& cluster_lines, const std::string& top_lines = "");
NodeFacts facts_for(const fleet::Cluster& cluster, const fleet::Node& node);
/// Of that node of the fleet's first cluster.
MachineConfig config_of(const fleet::Fleet& fleet, const std::string& node);

/// The real program, in a folder of its own.
class Talosctl {
 public:
  CommandResult operator()(std::vector<std::string> arguments) const;
  /// Returns the name.
  std::string file(const std::string& name, const std::string& content) const;
  /// What `validate --strict` says against the config, or "".
  [[nodiscard]] std::string objections(const MachineConfig& config) const;

 private:
  TempDir folder_;
};

}  // namespace slipway::nodeconfig
