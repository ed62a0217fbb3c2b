#include "lab/process/child.hpp"

#include <csignal>

#include <gmock/gmock.h>

#include "base/files.hpp"
#include "lab/process/tools.hpp"
#include "tests/support/errors.hpp"

namespace slipway::lab {
namespace {

using testing::HasSubstr;

TEST(Child, OutlivesTheThreadThatMadeItButNotItsOwner) {
  const TempDir folder;
  std::optional<Child> child;
  std::thread([&] {
    child.emplace(ChildOptions{{find_tool("sleep"), "600"}, folder / "log"});
  }).join();
  EXPECT_EQ(child->wait(100ms), std::nullopt);
  const int id = child->id();
  child.reset();
  EXPECT_NE(::kill(id, 0), 0);
}

TEST(Child, ReportsItsEndWithItsLog) {
  const TempDir folder;
  const Child child({.arguments = {find_tool("sh"), "-c", "echo $WORD >&2; exit 3"},
                     .log_file = folder / "log",
                     .environment = {{"WORD", "farewell"}}});
  EXPECT_EQ(child.wait(1min), 3);
  EXPECT_THAT(test::error_from([&] { child.check_running(); }).what(),
              HasSubstr("ended with status 3:\n  farewell"));
}

TEST(Child, SaysWhyAProgramCannotStart) {
  const TempDir folder;
  EXPECT_THAT(
      test::error_from([&] { const Child child({{folder / "no"}, folder / "log"}); }).what(),
      HasSubstr("No such file"));
  EXPECT_THAT(test::error_from([] { find_tool("no-such-tool"); }).what(),
              HasSubstr("no-such-tool, which is neither in " + tools_directory()));
}

}  // namespace
}  // namespace slipway::lab
