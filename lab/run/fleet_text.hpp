#pragma once

#include <functional>
#include <string>
#include <vector>

namespace slipway::lab {

/// Given the keys that lead to a scalar (lists add none) and its text, returns the text that it
/// should have. It must leave its own results as they are.
using ScalarRule =
    std::function<std::string(const std::vector<std::string>& keys, const std::string& text)>;

/// Changes scalars where they stand, so that comments, anchors and layout survive.
/// Throws Error for one that is spelt in a way that hides its text, as with escapes.
std::string rewrite_scalars(const std::string& yaml, const ScalarRule& rule);

}  // namespace slipway::lab
