#pragma once

#include <string>
#include <vector>

#include "clients/talos/types.hpp"
#include "nodeconfig/talos/schematic.hpp"

namespace slipway::talos {

/// What a node gains and loses by going to another schematic, as plan fields. Never empty.
std::vector<std::string> build_changes(const Build& runs, const nodeconfig::Schematic& wanted);

}  // namespace slipway::talos
