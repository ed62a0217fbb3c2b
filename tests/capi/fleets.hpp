#pragma once

#include <string>
#include <vector>

#include "capi/secrets.hpp"
#include "fleet/model/fleet.hpp"

namespace slipway::capi {

/// examples/cluster-api.yaml with flow YAML merged into it.
fleet::Fleet example_with(const std::string& changes = "{}");
/// The example with every key that reaches an object.
fleet::Fleet elaborate_example();

std::vector<Value> objects_of(const fleet::Fleet& fleet, const std::string& cluster);
/// The first whose name starts so. Throws if there is none.
Value find_object(const std::vector<Value>& objects, const std::string& kind,
                  const std::string& name = {});
std::vector<SecretData> sample_secrets(const fleet::Fleet& fleet, const std::string& cluster);

}  // namespace slipway::capi
