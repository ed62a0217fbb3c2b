#include "engine/apply.hpp"

#include <gmock/gmock.h>

namespace slipway::engine {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Thing final : public Resource {
 public:
  explicit Thing(const std::string& name) : Resource({"c", "thing", name}) {}

  Observation observe() override {
    return is_visible ? Observation::of(exists) : Observation::unknown("its host is down");
  }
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
  EXPECT_TRUE(approved.diffs[0].changes.empty());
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

INSTANTIATE_TEST_SUITE_P(Threads, Engine, testing::Values(0, 4));

}  // namespace
}  // namespace slipway::engine
