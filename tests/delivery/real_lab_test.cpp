// The real program in slipway-lab: real sockets, threads, API server, MinIO, git over HTTPS and
// helm.
#include "base/json.hpp"
#include "base/process.hpp"
#include "tests/delivery/support.hpp"
#include "tests/support/namespaces.hpp"
#include "tests/support/paths.hpp"

namespace slipway::test {
namespace {

TEST(RealLab, HaPlatformAppliesUnchangedAndThenPlansNothing) {
  REQUIRE_NAMESPACES();
  const TempDir folder;
  write_file(folder / "fleet.yaml", example_fleet("ha-platform"));
  const CommandResult result =
      run({.arguments = {built_program("slipway-lab"), "run", "--", "sh", "-ec", R"(
      slipway apply --yes --push >&2
      slipway plan --exit-code >&2
      slipway status --json)"},
           .directory = folder.path(),
           .timeout = 20min});
  ASSERT_EQ(result.status, 0) << result.out << result.err;
  const Value components = parse_json(result.out)["clusters"][0]["components"];
  EXPECT_EQ(components.size(), 10U);
  for (const Value& component : components.items()) {
    EXPECT_TRUE(component["ready"].is_true()) << component;
  }
}

}  // namespace
}  // namespace slipway::test
