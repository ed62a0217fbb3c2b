#pragma once

#include <functional>
#include <string>
#include <vector>

#include "site/context.hpp"

namespace slipway::site {

/// One of the systems that site resources are kept in.
struct System {
  std::string name;
  /// Of the resources that are kept in it.
  std::vector<std::string> kinds;
  /// Throws unless it answers, and lets these credentials do what the cluster needs. Changes
  /// nothing.
  std::function<void(const Surroundings&)> check_access;
};

/// Those that any of these clusters uses.
std::vector<System> systems_used(const fleet::Fleet& fleet,
                                 const std::vector<std::string>& clusters);

}  // namespace slipway::site
