#pragma once

#include "lab/engines/argocd_app.hpp"

namespace slipway::lab::engines {

struct Comparison {
  /// As in `status.resources`.
  Value resources = Value::list();
  bool is_synced = true;
  /// Whether anything but pruning would bring it closer.
  bool needs_apply = false;
  /// Live objects that it tracks and that the source no longer has.
  std::vector<Value> surplus = {};
  std::string health = "Healthy";
};

/// What `status.resources` lists and the Application still tracks.
std::vector<const Value*> tracked_objects(const App& app);

/// Throws Error when the destination cannot be read.
Comparison compare(const App& app, Manifests& manifests, std::map<std::string, Applied>& applied);

}  // namespace slipway::lab::engines
