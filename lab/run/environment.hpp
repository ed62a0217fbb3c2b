#pragma once

#include <string>

#include "base/process.hpp"

namespace slipway::lab {

/// The variables of the world outside, less those that hold credentials, name a proxy or point a
/// tool at real systems, and with every home, cache and trust setting inside `scratch`.
Environment lab_environment(const Environment& outside, const std::string& scratch);

/// Makes these this process's only variables.
void replace_environment(const Environment& environment);

}  // namespace slipway::lab
