// What changes in a unit, in lines for a plan. They hold no secret.
#pragma once

#include <string>
#include <vector>

#include "gitops/declared.hpp"

namespace slipway::delivery {

/// One line for each value that differs, as in "values.replicas: 1 -> 2".
std::vector<std::string> changed_values(const Value& before, const Value& after);
/// Its version, namespace, values, source and objects, each line starting with the unit's name.
std::vector<std::string> changes_to_unit(const std::string& name, const gitops::Declared& before,
                                         const gitops::Declared& after);

}  // namespace slipway::delivery
