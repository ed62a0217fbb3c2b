// Cases too narrow for a storm to meet often, or for the end state to show.

#include <algorithm>

#include "base/text.hpp"
#include "tests/reliability/trial.hpp"

namespace slipway::test {
namespace {

TEST(WrongClock, LeavesNeitherALeaseNorAuthoritiesThatAreOfNoUseForAYear) {
  Trial trial(operations().front().with_shared_state());
  trial.skew = 366 * 24h;
  trial.hooks.before = [&](const Request& request) {
    if (contains(request.text, "/status/start")) trial.is_stopping = true;
    return trial.is_stopping ? Trial::Delivery::request_lost : Trial::Delivery::whole;
  };
  EXPECT_TRUE(trial.run_command().is(1));
  trial.hooks = {};
  EXPECT_FALSE(contains(trial.run({"plan"}).out, "CAs and tokens"));
  EXPECT_TRUE(trial.run_command().is(4)) << "by that clock, the lease is in force";

  trial.skew = {};
  EXPECT_TRUE(trial.run_command().is(0));
}

TEST(K3sServer, ThatHasJustStartedIsNotStoppedBeforeItsMemberShows) {
  const std::vector<Operation> all = operations();
  Trial trial(*std::ranges::find(all, "K3sReplace", &Operation::name));
  trial.hooks.after = [&](const Request& request) {
    if (contains(request.text, "/status/start")) trial.is_stopping = true;
  };
  EXPECT_TRUE(trial.run_command().is(1));
  trial.hooks = {};
  trial.world.fault({"never-boots", "a-cp-1"});
  trial.pass(1s);
  const Duration start = trial.world.clock().elapsed();
  trial.hooks.after = [&](const Request& request) {
    if (!contains(request.text, "/status/stop")) return;
    EXPECT_GT(trial.world.clock().elapsed() - start, 9min);
    trial.world.fault({"clear"});
  };
  EXPECT_TRUE(trial.run_command().is(0, {"to finish joining etcd"}));
}

TEST(StandIn, ThatCannotBeSeenIsHandedNothing) {
  const std::vector<Operation> all = operations();
  Trial trial(*std::ranges::find(all, "K3sReplaceTheOnlyControlPlane", &Operation::name));
  trial.hooks.after = [&](const Request& request) {
    if (contains(request.text, "/status/start")) trial.is_stopping = true;
  };
  EXPECT_TRUE(trial.run_command().is(1));
  trial.hooks = {};
  trial.world.fault({"host-down", trial.world.proxmox().find_vm("a-cp-0").value().host});
  EXPECT_TRUE(trial.run_command().is(1, {"a-cp-0 holds etcd", "does not answer"}));
}

}  // namespace
}  // namespace slipway::test
