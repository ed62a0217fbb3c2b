#pragma once

#include <functional>
#include <string>

namespace slipway::test {

/// Runs `work` in a copy of this single-threaded process, on a copy of the folder under the same
/// name, and waits for it. Whatever was under way is never resumed or unwound there, and holds no
/// lock, just as after SIGKILL. Returns false if `work` had a test failure, which it has printed.
[[nodiscard]] bool in_branch(const std::string& folder, const std::function<void()>& work);

/// What `work` returns in a branch. Throws if it fails.
std::string from_branch(const std::string& folder, const std::function<std::string()>& work);

}  // namespace slipway::test
