#pragma once

#include <functional>
#include <string>

namespace slipway::test {

/// Of the present test.
int failures_so_far();

/// Runs `work` in a copy of this thread, on a copy of the folder under the same name, and waits for
/// it. Whatever was under way is never resumed or unwound there, and holds no lock, just as after
/// SIGKILL. The chart mirror's threads stay here, and serve the copy too. Returns false if `work`
/// had a test failure, which it has printed.
[[nodiscard]] bool in_branch(const std::string& folder, const std::function<void()>& work);

/// What `work` returns in a branch. Throws if it fails.
std::string from_branch(const std::string& folder, const std::function<std::string()>& work);

}  // namespace slipway::test
