#include "engine/apply.hpp"

#include <gmock/gmock.h>

namespace slipway::engine {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Thing final : public Resource {
 public:
  explicit Thing(const std::string& name) : Resource({"c", "thing", name}) {}

  Observation observe() override {
    return is_visible ? Observation() : Observation::unknown("its host is down");
  }
  Observation survey() override { return observe(); }
  [[nodiscard]] Diff diff() const override {
    return exists ? Diff{} : Diff{{{address(), Action::create, "missing", cost}}};
  }
  Outcome act(const ReportTransfer& /*report*/) override {
    if (exists) return Done{};
    before_making();
    exists = true;
    return Waiting{"it to appear"};
  }

  bool exists = false;
  bool is_visible = true;
  Disruption cost = Disruption::none;
  std::function<void()> before_making = [] {};
};

class Engine : public testing::TestWithParam<int> {
 protected:
  Engine() { graph.order(first, second); }
  Report carry_out(const Plan& plan) {
    return apply(graph, plan, execution, [&](const Event& event) {
      if (event.address.name == "first") events.push_back(event.type);
    });
  }
  Plan plan() { return make_plan(graph, execution); }

  SystemClock clock;
  std::atomic<bool> is_stopping = false;
  Execution execution{clock, GetParam(), [this] { return is_stopping.load(); }};
  Graph graph;
  Thing& first = graph.add<Thing>("first");
  Thing& second = graph.add<Thing>("second");
  Thing& other = graph.add<Thing>("other");
  std::vector<Event::Type> events;
};

TEST_P(Engine, PlansWithoutActingAndConverges) {
  const Plan approved = plan();
  EXPECT_EQ(approved.total.changes.size(), 3U);
  EXPECT_FALSE(first.exists);

  EXPECT_TRUE(carry_out(approved).succeeded());
  EXPECT_THAT(events, ElementsAre(Event::Type::started, Event::Type::waiting, Event::Type::done));
  EXPECT_TRUE(plan().total.changes.empty());
}

TEST_P(Engine, AFailureBlocksOnlyItsDependents) {
  first.before_making = [] { throw std::out_of_range("a bug"); };
  const Report report = carry_out(plan());
  ASSERT_EQ(report.failures.size(), 1U);
  EXPECT_THAT(report.failures[0].error.what(), HasSubstr("a bug"));
  EXPECT_THAT(report.not_done, ElementsAre(second.address()));
  EXPECT_TRUE(other.exists);
}

TEST_P(Engine, WhatIsUnknownIsNeitherPlannedNorMade) {
  first.is_visible = false;
  const Plan approved = plan();
  EXPECT_TRUE(approved.diffs.at(graph.address_of(first)).changes.empty());
  EXPECT_THAT(approved.total.warnings, ElementsAre(HasSubstr("its host is down")));
  EXPECT_FALSE(carry_out(approved).succeeded());
  EXPECT_FALSE(first.exists);
}

TEST_P(Engine, StopsAtAChangeThatGrewAfterItsApproval) {
  const Plan approved = plan();
  first.cost = Disruption::restart;
  EXPECT_THAT(carry_out(approved).failures.at(0).error.what(), HasSubstr("did not show"));
  EXPECT_FALSE(first.exists);
}

TEST_P(Engine, StartsNothingAfterAnInterruption) {
  first.before_making = [&] { is_stopping = true; };
  EXPECT_TRUE(carry_out(plan()).interrupted);
  EXPECT_FALSE(second.exists);
}

TEST_P(Engine, APlanRefusesACycleWithItsPathAndNothingElse) {
  const Thing& third = graph.add_step<Thing>("again", "second");
  graph.order(second, third);
  graph.order(third, first);
  graph.order(third, other);
  const std::vector<Error> refusals = plan().total.refusals;
  ASSERT_EQ(refusals.size(), 1U);
  EXPECT_THAT(refusals[0].what(),
              testing::EndsWith("cycle: c/thing/first -> c/thing/second -> c/thing/second (again) "
                                "-> c/thing/first"));
}

TEST_P(Engine, ACycleThatIsClosedAfterThePlanIsAFaultAndNothingActs) {
  const Plan approved = plan();
  EXPECT_THAT(approved.total.refusals, IsEmpty());
  graph.order(second, first);
  EXPECT_THAT(graph.faults().refusals.at(0).what(),
              HasSubstr("c/thing/first -> c/thing/second -> c/thing/first"));
  EXPECT_THROW(carry_out(approved), Error);
  EXPECT_FALSE(other.exists);
}

TEST_P(Engine, StepsOfOneThingLookAlikeAndAreApprovedApart) {
  Thing& restart = graph.add_step<Thing>("restart", "other");
  restart.cost = Disruption::restart;
  const Plan approved = plan();
  EXPECT_THAT(approved.total.warnings, IsEmpty());
  EXPECT_EQ(approved.total.changes.back().address, other.address());

  other.cost = Disruption::restart;
  EXPECT_EQ(carry_out(approved).failures.size(), 1U);
  EXPECT_TRUE(restart.exists);
  EXPECT_FALSE(other.exists);
}

TEST_P(Engine, ARepeatedAddressIsWarnedOfAndSharesNoApproval) {
  Thing& twin = graph.add<Thing>("other");
  twin.cost = Disruption::restart;
  const Plan approved = plan();
  EXPECT_THAT(approved.total.warnings,
              ElementsAre(HasSubstr("several steps have the address c/thing/other")));
  EXPECT_THAT(approved.total.refusals, IsEmpty());

  other.cost = Disruption::restart;
  EXPECT_EQ(carry_out(approved).failures.size(), 1U);
  EXPECT_TRUE(twin.exists);
  EXPECT_FALSE(other.exists);
}

TEST_P(Engine, APlanHoldsForTheSameAddressesInAnotherOrder) {
  first.cost = Disruption::restart;
  const Plan approved = plan();
  Graph rebuilt;
  Thing& unplanned = rebuilt.add<Thing>("unplanned");
  Thing& same = rebuilt.add<Thing>("first");
  unplanned.cost = same.cost = Disruption::restart;
  const Report report = apply(rebuilt, approved, execution, [](const Event& /*event*/) {});
  EXPECT_THAT(report.failures.at(0).error.what(), HasSubstr("did not show"));
  EXPECT_FALSE(unplanned.exists);
  EXPECT_TRUE(same.exists);
}

TEST_P(Engine, DozensOfStepsEachSeeWhatTheirEarlierOnesDid) {
  constexpr std::size_t chains = 16;
  std::vector<Thing*> things;
  std::atomic<int> too_early = 0;
  for (std::size_t count = 0; count < 4 * chains; ++count) {
    Thing& thing = *things.emplace_back(&graph.add<Thing>(std::to_string(count)));
    if (count < chains) continue;
    const Thing* earlier = things[count - chains];
    graph.order(*earlier, thing);
    thing.before_making = [earlier, &too_early] { too_early += earlier->exists ? 0 : 1; };
  }
  EXPECT_TRUE(carry_out(plan()).succeeded());
  EXPECT_EQ(too_early.load(), 0);
  EXPECT_THAT(plan().total.changes, IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(Threads, Engine, testing::Values(0, 4));

}  // namespace
}  // namespace slipway::engine
