#include "engine/scheduler.hpp"

#include <random>

#include <gmock/gmock.h>

namespace slipway::engine {
namespace {

/// Gives one step the same outcome until it ends. Returns the time and the last outcome.
std::pair<Duration, Outcome> repeat(const std::function<Outcome()>& outcome) {
  Scheduler scheduler(Dependencies(1), {}, 3);
  std::pair<Duration, Outcome> last;
  while (!scheduler.finished()) {
    last.first = std::max(last.first, scheduler.next_due().value());
    last.second = scheduler.report(scheduler.take(last.first).value(), outcome(), last.first);
  }
  return last;
}

TEST(Scheduler, RefusesACycle) { EXPECT_THROW(Scheduler({{1}, {0}}, {}, 0), Error); }

TEST(Cycle, IsFoundWhereverItIsAndOnlyThere) {
  using testing::ElementsAre;
  EXPECT_THAT(find_cycle({{}, {0}, {0, 0}, {1, 2}}), testing::IsEmpty());
  EXPECT_THAT(find_cycle({{}, {1}}), ElementsAre(1));
  EXPECT_THAT(find_cycle({{1}, {4, 3}, {1}, {2}, {}}), ElementsAre(1, 2, 3));
}

TEST(Scheduler, EndsAWaitAtItsDeadlineWithWhatWasSeen) {
  const auto [time, outcome] = repeat([] { return Waiting{"etcd", "2 of 3", 1min, "look"}; });
  EXPECT_GE(time, 1min);
  EXPECT_LE(time, 1min + 2s);
  EXPECT_STREQ(std::get<Failed>(outcome).error.what(),
               "gave up after 1m waiting for etcd; last seen: 2 of 3");
}

TEST(Scheduler, EndsAStepThatFlapsBetweenTwoWaits) {
  int turn = 0;
  EXPECT_LE(repeat([&] { return Waiting{++turn % 2 == 0 ? "a" : "b", "", 1min}; }).first, 3min);
}

TEST(Scheduler, PollsHundredsOfWaitsAtABoundedRateAndForgetsNone) {
  constexpr std::size_t size = 500;
  Scheduler scheduler(Dependencies(size), {}, 0);
  std::vector<int> polls(size);
  for (Duration now = 0s; now < 5min; now = std::max(now, scheduler.next_due().value())) {
    const std::size_t step = scheduler.take(now).value();
    ++polls[step];
    scheduler.report(step, Waiting{"a node"}, now);
  }
  EXPECT_GE(std::ranges::min(polls), 12);
  EXPECT_LE(std::ranges::max(polls), 15);
}

TEST(Scheduler, RetriesOnlyTransientFailures) {
  for (const auto& [kind, expected] :
       {std::pair(ErrorKind::transient, 4), {ErrorKind::failed, 1}}) {
    int tries = 0;
    repeat([&, error = Error(kind, "no")] { return ++tries, Failed{error}; });
    EXPECT_EQ(tries, expected);
  }
}

TEST(Scheduler, GivesRoomToTheLowestRankAndHoldsBackNoOtherStep) {
  Scheduler scheduler(Dependencies(4), {{"storage", 1}}, 0);
  for (const auto& [step, rank] : {std::pair(0U, 2U), {1, 3}, {3, 1}}) {
    scheduler.claim(step, {"storage"});
    scheduler.rank(step, rank);
  }
  EXPECT_EQ(scheduler.take(0s), 3);
  EXPECT_EQ(scheduler.take(0s), 2);
  EXPECT_EQ(scheduler.take(0s), std::nullopt);
  scheduler.report(3, Done{}, 0s);
  EXPECT_EQ(scheduler.take(0s), 0);
}

TEST(Scheduler, OnAnyGraphKeepsOrderAndLimitsAndIsNeverIdleWithoutCause) {
  constexpr std::size_t size = 30;
  for (unsigned seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    Dependencies needs(size);
    for (std::size_t step = 1; step < size; ++step) {
      for (auto count = random() % 3; count > 0; --count) needs[step].push_back(random() % step);
    }
    Scheduler scheduler(needs, {{"storage", 2}}, 0);
    const auto is_limited = [](std::size_t step) { return step % 3 == 0; };
    for (std::size_t step = 0; step < size; step += 3) {
      scheduler.claim(step, {"storage"});
      scheduler.rank(step, random() % 3);
    }

    std::vector<std::size_t> running;
    std::set<std::size_t> started;
    std::set<std::size_t> done;
    while (true) {
      while (const auto step = scheduler.take(0s)) {
        running.push_back(*step);
        ASSERT_TRUE(started.insert(*step).second);
      }
      const auto held = std::ranges::count_if(running, is_limited);
      ASSERT_LE(held, 2);
      for (std::size_t step = 0; step < size; ++step) {
        const bool is_due =
            std::ranges::all_of(needs[step], [&](std::size_t need) { return done.contains(need); });
        if (!is_limited(step) || held < 2) {
          ASSERT_EQ(started.contains(step), is_due) << step;
        }
      }
      if (running.empty()) break;
      std::swap(running[random() % running.size()], running.back());
      const bool fails = random() % 15 == 0;
      scheduler.report(running.back(), fails ? Outcome(Failed{Error("no")}) : Done{}, 0s);
      if (!fails) done.insert(running.back());
      running.pop_back();
    }
    EXPECT_TRUE(scheduler.finished());
  }
}

}  // namespace
}  // namespace slipway::engine
