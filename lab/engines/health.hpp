#pragma once

#include <string>

#include "base/clock.hpp"
#include "base/value.hpp"

namespace slipway::lab::engines {

struct Health {
  /// As Argo CD names them; "" for a kind that has no check.
  std::string status = {};
  std::string message = {};
};

/// Argo CD's built-in checks.
Health argocd_health(const Value& object);

/// Runs an Argo CD health script, which has Lua's base and table libraries, `os.time` and
/// `os.date`. A script that fails gives Unknown.
Health scripted_health(const std::string& script, const Value& object, Time now);

/// As Flux and Helm judge an object: Healthy, Progressing or Degraded.
Health kstatus(const Value& object);

}  // namespace slipway::lab::engines
