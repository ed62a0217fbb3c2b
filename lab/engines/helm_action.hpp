#pragma once

#include "lab/charts/render.hpp"
#include "lab/engines/flux.hpp"

namespace slipway::lab::engines {

/// The release that a HelmRelease describes, without its values.
charts::Release release_of(const Value& helm_release);

/// One install or upgrade: CRDs, hooks, the objects and their readiness, then hooks again.
class HelmAction {
 public:
  /// Renders the chart. Throws Error.
  HelmAction(const Pass& pass, Value helm_release, const charts::Chart& chart, bool is_upgrade);

  /// Goes on as far as it can, keeping `inventory` true. Returns whether it is done; throws Error
  /// when it fails or its time is up.
  bool advance(const Pass& pass, View& cluster, Value& inventory);

  [[nodiscard]] bool awaits_readiness() const { return stage_ == Stage::ready; }

  /// The HelmRelease as it was when this began.
  const Value object;
  /// "install" or "upgrade".
  const std::string verb;

 private:
  enum class Stage { crds, kinds, before, apply, ready, after, done };

  /// What the present stage waits for, or "" once it is over.
  std::string step(View& cluster, Value& inventory);
  std::string run_hooks(View& cluster, const std::string& event);

  Stage stage_ = Stage::crds;
  Duration deadline_;
  std::string namespace_;
  std::vector<Value> crds_;
  std::vector<Value> objects_;
  std::vector<Value> hooks_;
  std::vector<Ref> started_hooks_;
};

/// Helm spares an object that says so.
bool is_kept_by_helm(const Value& live);

}  // namespace slipway::lab::engines
