#pragma once

// Small scripts that run in a cluster, and mend what another project's controller leaves stuck.

#include <string>
#include <vector>

#include "base/value.hpp"

namespace slipway::watchdog {

/// The Deployment, last, and what it needs. `job` names the script in data/, and `placement` has
/// `selector` and `tolerations`.
std::vector<Value> objects(const std::string& job, const std::string& name,
                           const std::string& namespace_name, const Value& placement);

}  // namespace slipway::watchdog
