// A new user's first hour, typed at a terminal in a one-host lab.

#include "tests/docs/pages.hpp"
#include "tests/lab_run/lab.hpp"

namespace slipway::lab {
namespace {

std::string readme_block(const std::string& start) {
  for (const test::CodeBlock& block : test::read_page("README.md").blocks) {
    if (block.text.starts_with(start)) return block.text;
  }
  throw Error("the README has no block that starts with " + start);
}

TEST_F(Lab, TheReadmeLeadsFromInitToDestroy) {
  REQUIRE_NAMESPACES();
  put("fleet.yaml", readme_block("version: 1"));
  put("first-hour.sh", readme_block("slipway init") + R"sh(
    sed -i 's/# components:/components:/; s/#   metrics-server/  metrics-server/' fleet.yaml
    slipway apply
    sed -i 's/memory: 8Gi/memory: 12Gi/' fleet.yaml
    slipway apply
    slipway plan --exit-code
    slipway destroy -c home
  )sh");
  // Enter takes a default: the address, two names, two counts and the VLAN; the gateway and DNS;
  // git and components.
  put("answers",
      "\n\n\n\n\n\n192.168.1.0/24\n\n\n192.168.1.40\n192.168.1.41-192.168.1.59\n\n\n"
      "y\ny\ny\nhome\n");
  const std::string said = inside(R"sh(
    mkdir ~/new && cd ~/new
    NO_COLOR=1 script -qec "bash -e '$OLDPWD/first-hour.sh'" /dev/null <"$OLDPWD/answers"
    pve '/cluster/resources?type=vm'
  )sh",
                                  lab({"--hosts", "1"}));
  for (const char* part :
       {"Found 1 host", "No problems found", "home-general-2   Ready", "3 nodes and 2 components",
        "2 nodes will restart", "Destroyed home", R"({"data":[]})"}) {
    EXPECT_THAT(said, testing::HasSubstr(part));
  }
}

}  // namespace
}  // namespace slipway::lab
