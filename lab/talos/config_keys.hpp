#pragma once

#include <string>

#include "base/value.hpp"

namespace slipway::lab::talos {

/// Whether Talos 1.`minor` has documents of that kind. The main document's kind is "v1alpha1".
bool knows_kind(const std::string& kind, int minor);

/// Throws Error, in the decoder's words, for a key that Talos 1.`minor` lacks or a wrong type.
void check_keys(const std::string& kind, const Value& document, int minor);

}  // namespace slipway::lab::talos
