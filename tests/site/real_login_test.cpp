// The real program in slipway-lab, with real Kubernetes API servers, MinIO and Vault.

#include "tests/lab_run/lab.hpp"
#include "tests/site/estate.hpp"
#include "tests/support/paths.hpp"

namespace slipway::test {
namespace {

TEST(RealVault, LetsAServiceAccountLogInAndReadOnlyItsOwnClustersPath) {
  REQUIRE_NAMESPACES();
  const TempDir folder;
  write_file(folder / "fleet.yaml", fleet_with({s3_keys, state_in_s3, openbao_keys, two_clusters}));
  write_file(folder / "log_in.py", read_file(source_path("tests/site/log_in.py")));
  const CommandResult result =
      run({.arguments = {built_program("slipway-lab"), "run", "--", "sh", "-ec", R"(
      slipway apply --yes >&2
      slipway plan --exit-code >&2
      export KUBECONFIG=$HOME/a
      slipway kubeconfig a -o "$KUBECONFIG"
      python3 log_in.py)"},
           .directory = folder.path()});
  ASSERT_EQ(result.status, 0) << result.out << result.err;
  EXPECT_EQ(result.out,
            "login 200\nown 200 a\ntheirs 403\nwrite 403\ntheir mount 403\nother account 403\n");
}

}  // namespace
}  // namespace slipway::test
