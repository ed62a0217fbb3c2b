#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/value.hpp"

namespace slipway::test {

/// A repeated key has several values.
using PveArguments = std::map<std::string, std::vector<std::string>>;

/// Checks arguments against a schema's `properties`. Each problem reads "<key>: <why>".
std::vector<std::string> check_pve_arguments(const Value& properties, const PveArguments& arguments,
                                             bool allows_unknown = false);

}  // namespace slipway::test
