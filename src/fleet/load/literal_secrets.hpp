#pragma once

// Secrets that are written out in documents which slipway copies into git. `{public: text}` says
// that a literal is none.

#include <string>
#include <vector>

#include "base/value.hpp"
#include "fleet/model/component.hpp"

namespace slipway::fleet {

/// The dotted path of each. A literal among `names`, which name Secrets and their keys, is none.
std::vector<std::string> literal_secrets(const Value& stated,
                                         const std::vector<std::string>& names = {});
/// A map with the one key `public` stays a map where no secret is suspected.
Value without_public_marks(const Value& stated);

std::vector<std::string> literal_secrets(const Component& component);
Value masked_values(const Component& component);
/// The same for values whose component is not at hand.
Value masked_values(const Value& values, std::vector<std::string> names = {});

}  // namespace slipway::fleet
