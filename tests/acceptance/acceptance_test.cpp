// scripts/acceptance against the lab. Each case is a function of cases.py.

#include <string>

#include <gmock/gmock.h>

#include "base/process.hpp"
#include "tests/lab_run/lab.hpp"
#include "tests/support/paths.hpp"

namespace slipway::test {
namespace {

class Acceptance : public testing::Test {
 protected:
  void SetUp() override { REQUIRE_NAMESPACES(); }

  static void expect_success(const std::string& name, const std::string& major = "9",
                             const std::string& hosts = "2") {
    const std::string folder = source_path("tests/acceptance/");
    const CommandResult result = run(
        {.arguments = {built_program("slipway-lab"), "run", "-f", folder + "fleet.yaml", "--pve",
                       major, "--hosts", hosts, "--", "python3", "-B", folder + "cases.py", name},
         .timeout = 15min});
    EXPECT_EQ(result.status, 0) << result.out << result.err;
  }
};

TEST_F(Acceptance, TheHypervisorTierPassesOnTwoHostsOf9) { expect_success("hypervisor_in_full"); }

TEST_F(Acceptance, BothTiersPassOnAFreshHostOf8) { expect_success("both_tiers", "8", "1"); }

TEST_F(Acceptance, ItCleansUpAfterFailures) { expect_success("failures"); }

TEST_F(Acceptance, ItCleansUpWhenInterruptedOrKilled) { expect_success("interruptions"); }

TEST_F(Acceptance, ItWritesNothingUnlessAllIsGivenAndFree) { expect_success("refusals"); }

}  // namespace
}  // namespace slipway::test
