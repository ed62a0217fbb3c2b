#pragma once

#include <algorithm>
#include <set>
#include <string>

#include "base/text.hpp"
#include "base/value.hpp"

namespace slipway::gitops {

/// Maps that take any key although the chart has defaults in them, and keys that templates read
/// although values.yaml lacks them.
inline bool takes_any_key(const std::string& path) {
  return is_one_of(path,
                   {"argo-cd.configs.cm", "argo-cd.configs.params", "cluster-autoscaler.extraArgs",
                    "prometheus.server.global", "rook-ceph-cluster.cephClusterSpec",
                    "rancher.hostname", "rancher.extraEnv"}) ||
         path.ends_with(".nodeSelector") || path.ends_with(".annotations");
}

/// The paths in `values` that a chart's defaults lack. `path` starts with the chart's name.
inline std::set<std::string> keys_beyond(const Value& defaults, const Value& values,
                                         const std::string& path) {
  std::set<std::string> unknown;
  if (defaults.entries().empty()) return unknown;
  for (const Value::Entry& entry : values.entries()) {
    const std::string inner = path + "." + entry.key;
    if (takes_any_key(inner)) continue;
    if (!defaults.contains(entry.key)) unknown.insert(inner);
    unknown.merge(keys_beyond(defaults[entry.key], entry.value, inner));
  }
  return unknown;
}

}  // namespace slipway::gitops
