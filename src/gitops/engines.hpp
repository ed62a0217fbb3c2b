#pragma once

// What differs between Argo CD and Flux.

#include <string>
#include <vector>

#include "gitops/platform.hpp"
#include "gitops/tree.hpp"

namespace slipway::gitops {

/// One root of one cluster.
struct Root {
  const fleet::Fleet& fleet;
  const fleet::Cluster& cluster;
  const Handover& handover;
};

/// One child of a root: a unit, or one of the few that only the tree has.
struct Step {
  /// Its `depends_on` names only steps of the same root.
  Unit unit;
  /// From the repository's root; unused by a chart under Argo CD, and by a git source.
  std::string path = {};
  int wave = 0;
  /// The objects are the user's, in a place that slipway does not read.
  bool unseen = false;
  /// It goes to the cluster that runs the engine, even from a hub.
  bool on_host = false;
  /// What leaves git leaves the cluster.
  bool prune = true;
};

/// Nothing waits for this wave, which holds the root and all that no other step needs.
inline constexpr int last_wave = 100;

class EngineDialect {
 public:
  virtual ~EngineDialect() = default;

  [[nodiscard]] virtual std::string namespace_name() const = 0;
  /// Whom the API server sees when the engine applies to its own cluster.
  [[nodiscard]] virtual std::vector<std::string> users() const = 0;
  /// For the root's repository, the chart mirror, and these units' git sources.
  [[nodiscard]] virtual std::vector<SecretNeed> credentials(
      const Root& root, const std::vector<Unit>& units) const = 0;
  /// What a hub keeps to reach the root's cluster.
  [[nodiscard]] virtual SecretNeed spoke_secret(const Root& root) const = 0;
  [[nodiscard]] virtual std::vector<Value> root_objects(const Root& root) const = 0;
  /// What the engine needs beside it, in the cluster where it runs. It may have no objects.
  [[nodiscard]] virtual Unit helper(const Root& /*root*/) const { return {}; }
  /// What the root's folder holds for the step.
  [[nodiscard]] virtual std::vector<Value> step_objects(const Root& root,
                                                        const Step& step) const = 0;
  /// What the step's own folder holds, if it needs one.
  [[nodiscard]] virtual std::vector<Value> folder_objects(const Root& root,
                                                          const Step& step) const = 0;
};

const EngineDialect& argocd_dialect();
const EngineDialect& flux_dialect();
const EngineDialect& dialect_of(fleet::Engine engine);

/// Under `gitops.dir`.
std::string generated_folder(const std::string& cluster, const std::string& name);
/// The fleet's git credentials go to no other server than its own.
bool shares_credentials(const fleet::Fleet& fleet, const std::string& repo);
/// `username` and `password`, which both engines call that; none without a password.
std::vector<SecretKey> password_keys(const fleet::GitopsSettings& gitops);
std::string api_server_url(const fleet::Cluster& cluster);

}  // namespace slipway::gitops
