#include "tests/reliability/branch.hpp"

#include <cstdio>
#include <filesystem>

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/files.hpp"

namespace slipway::test {

int failures_so_far() {
  return testing::UnitTest::GetInstance()->current_test_info()->result()->total_part_count();
}

bool in_branch(const std::string& folder, const std::function<void()>& work) {
  namespace fs = std::filesystem;
  const std::string original = folder + ".original";
  fs::rename(folder, original);
  fs::copy(original, folder, fs::copy_options::recursive);
  std::fflush(nullptr);
  const pid_t child = ::fork();
  if (child == 0) {
    const int before = failures_so_far();
    try {
      work();
    } catch (const std::exception& error) {
      ADD_FAILURE() << error.what();
    }
    std::fflush(nullptr);
    ::_exit(failures_so_far() == before ? 0 : 1);
  }
  int status = -1;
  if (child > 0) ::waitpid(child, &status, 0);
  fs::remove_all(folder);
  fs::rename(original, folder);
  return status == 0;
}

std::string from_branch(const std::string& folder, const std::function<std::string()>& work) {
  const TempDir handover;
  if (!in_branch(folder, [&] { write_file(handover / "result", work()); }))
    throw Error("the branch failed");
  return read_file(handover / "result");
}

}  // namespace slipway::test
