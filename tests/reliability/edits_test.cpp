// Random edits of a fleet that holds data, each followed by `apply --yes --push`. No datum may go,
// no run may wait for ever, and putting the file back must converge.
//
// A seed picks the fleet and the edits. SLIPWAY_SEED is the first, and SLIPWAY_SEEDS how many.

#include <map>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "base/yaml.hpp"
#include "tests/reliability/branch.hpp"
#include "tests/reliability/random_fleet.hpp"
#include "tests/reliability/user_data.hpp"

namespace slipway::test {
namespace {

const std::vector<FleetKind> fleet_kinds = {{"talos", "none"}, {"talos", "argocd"},
                                            {"talos", "flux"}, {"k3s", "none"},
                                            {"k3s", "argocd"}, {"k3s", "flux"}};
/// Making a fleet costs as much as its edits, so this many seeds of a kind start from the same one.
constexpr unsigned seeds_per_fleet = 4;
/// Besides those that make the file invalid.
constexpr int edits_per_seed = 4;
constexpr int bad_file = 3;

class Editing {
 public:
  Editing(Trial& trial, UserData& data, unsigned seed)
      : trial_(trial),
        data_(data),
        seed_(seed),
        dice_(seed),
        fleet_(parse_yaml(trial.operation.after)) {}

  void play() {
    const int failures = failures_so_far();
    for (int valid = 0; valid < edits_per_seed && failures_so_far() == failures;) {
      Value edited = fleet_;
      const Edit edit = edit_at_random(edited, dice_);
      const bool regrets = edit.can_be_undone && dice_.one_in(2);
      const Outcome outcome = apply(edited, edit.what);
      if (failures_so_far() != failures) return;
      if (outcome.status == bad_file) continue;
      ++valid;
      if (outcome.status == 0) expect_empty_plan();
      if (outcome.status != 0 || regrets) {
        put_back(outcome);
      } else {
        fleet_ = edited;
      }
    }
  }

 private:
  static bool has_acted(const Outcome& outcome) { return contains(outcome.err, "started "); }

  Outcome apply(const Value& fleet, const std::string& what, const Words& flags = {}) {
    trial_.world.rewrite(to_yaml(fleet));
    // Longer than any one step's limit, and no fleet here has many slow steps.
    const Duration end = trial_.world.clock().elapsed() + 3h;
    trial_.hooks.woken = [&] { trial_.is_stopping = trial_.world.clock().elapsed() > end; };
    Words words = {"apply", "--yes", "--push"};
    words.insert(words.end(), flags.begin(), flags.end());
    Outcome outcome = trial_.run(words);
    trial_.hooks = {};
    const std::size_t error = outcome.err.find("error: ");
    fmt::print("seed {}: {}: exit {} {}\n", seed_, what, outcome.status,
               error == std::string::npos
                   ? ""
                   : printable(split(outcome.err.substr(error), '\n').front(), 200));
    SCOPED_TRACE(to_yaml(fleet) + outcome.out + outcome.err);
    EXPECT_LE(trial_.world.clock().elapsed(), end) << "it waits for ever";
    // Engines and the garbage collector delete in their own time.
    if (has_acted(outcome)) trial_.pass(4min);
    EXPECT_THAT(data_.lost(), testing::IsEmpty());
    return outcome;
  }

  void put_back(const Outcome& of_the_edit) {
    if (of_the_edit.status != 0 && !has_acted(of_the_edit)) {
      trial_.world.rewrite(to_yaml(fleet_));
      return expect_empty_plan();
    }
    Outcome outcome = apply(fleet_, "put it back");
    // What the edit has added counts as data, but none of the user's is there.
    if (outcome.status == 2) outcome = apply(fleet_, "agree to that", {"--allow-data-loss", "a"});
    ASSERT_TRUE(outcome.is(0)) << "after:\n"
                               << of_the_edit.out << of_the_edit.err << trial_.consoles();
    expect_empty_plan();
  }

  void expect_empty_plan() { EXPECT_TRUE(trial_.run({"plan", "--exit-code"}).is(0)); }

  Trial& trial_;
  UserData& data_;
  unsigned seed_;
  Dice dice_;
  /// As last applied.
  Value fleet_;
};

using Edits = testing::TestWithParam<std::size_t>;

TEST_P(Edits, LoseNoDataAndCanBeTakenBack) {
  const auto kinds = static_cast<unsigned>(fleet_kinds.size());
  std::map<unsigned, std::vector<unsigned>> by_fleet;
  for (const unsigned seed : chosen_seeds(kinds)) {
    if (seed % kinds == GetParam())
      by_fleet[seed - seed / kinds % seeds_per_fleet * kinds].push_back(seed);
  }
  for (const auto& [first, seeds] : by_fleet) {
    Dice dice(~first);
    const Operation fleet = random_fleet(fleet_kinds.at(GetParam()), dice);
    SCOPED_TRACE(fmt::format("the fleet of seed {}", seeds.front()));
    Trial trial(fleet);
    // Polling a cluster with components is most of the cost.
    trial.shortest_sleep = 1s;
    UserData data(trial, dice);
    ASSERT_THAT(data.lost(), testing::IsEmpty()) << "before any edit of\n" << fleet.after;
    for (const unsigned seed : seeds) {
      const bool has_passed = in_branch(trial.folder(), [&] { Editing(trial, data, seed).play(); });
      fmt::print("seed {} {}\n", seed, has_passed ? "passed" : "FAILED");
      EXPECT_TRUE(has_passed) << "to see it again: scripts/soak edits 1 " << seed;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, Edits, testing::Range<std::size_t>(0, fleet_kinds.size()),
                         [](const auto& each) {
                           return testing::PrintToString(fleet_kinds.at(each.param));
                         });

}  // namespace
}  // namespace slipway::test
