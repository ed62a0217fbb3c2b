#pragma once

#include <string>

#include "base/value.hpp"

namespace slipway::lab {

/// The text whose SHA-256 is a schematic's id: the factory's key order and indentation, without
/// empty fields. Throws Error for an unknown key or a wrong type.
std::string canonical_schematic(const Value& schematic);

}  // namespace slipway::lab
