#include "node/quorum.hpp"

#include <algorithm>
#include <random>
#include <set>

#include <gmock/gmock.h>

#include "node/roll_order.hpp"

namespace slipway::node {
namespace {

using Fate = Voter::Fate;

bool is_refused(const std::vector<Fate>& fates) {
  std::vector<Voter> voters;
  voters.reserve(fates.size());
  for (const Fate fate : fates) voters.push_back({std::to_string(voters.size()), fate});
  return !judge_quorum("a", voters, 3).refusals.empty();
}

TEST(Quorum, IsKeptOrThePlanIsRefused) {
  using enum Voter::Fate;
  EXPECT_FALSE(is_refused({restarts, restarts, restarts}));
  EXPECT_TRUE(is_refused({restarts, down, stays}));
  EXPECT_TRUE(is_refused({leaves, down, stays}));
  EXPECT_FALSE(is_refused({down, stays, stays}));
  EXPECT_FALSE(is_refused({restarts, down, stays, stays, stays}));
  EXPECT_TRUE(is_refused({restarts, down, down, stays, stays}));
  // Two of the three that remain are enough, where two of four are not.
  EXPECT_FALSE(is_refused({leaves, down, stays, stays}));
  EXPECT_TRUE(is_refused({restarts, down, stays, stays}));
  EXPECT_FALSE(is_refused({lost, stays, stays}));
  EXPECT_TRUE(is_refused({lost, lost, stays}));
  EXPECT_TRUE(is_refused({lost}));
  EXPECT_THAT(judge_quorum("a", {{"a-cp-1", restarts}}, 1).warnings, testing::SizeIs(1));
}

/// Starts whatever may start, and then finishes one at random, until all are done.
void expect_bounded_and_in_turn(const std::vector<Rolled>& nodes, std::mt19937& random) {
  const auto edges = roll_order(nodes);
  std::set<std::size_t> done;
  while (done.size() < nodes.size()) {
    std::vector<std::size_t> running;
    for (std::size_t node = 0; node < nodes.size(); ++node) {
      const auto waits = [&](const auto& edge) {
        return edge.second == node && !done.contains(edge.first);
      };
      if (!done.contains(node) && std::ranges::none_of(edges, waits)) running.push_back(node);
    }
    ASSERT_FALSE(running.empty());
    const Rolled& first = nodes[running.front()];
    EXPECT_LE(running.size(), first.turn == Turn::worker ? first.max_unavailable : 1);
    for (const std::size_t node : running) EXPECT_EQ(nodes[node].pool, first.pool);
    for (std::size_t node = 0; node < nodes.size(); ++node)
      EXPECT_TRUE(done.contains(node) || nodes[node].turn >= first.turn);
    done.insert(running[random() % running.size()]);
  }
}

TEST(RollOrder, NeverHasMoreOutThanAPoolAllowsNorTakesATurnEarly) {
  for (unsigned seed = 1; seed <= 200; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    std::vector<Rolled> nodes;
    for (std::size_t pool = 1; pool <= 3; ++pool) {
      for (auto count = random() % 7; count > 0; --count) {
        const Turn turn = random() % 3 == 0 ? static_cast<Turn>(random() % 7) : Turn::worker;
        nodes.push_back({turn, std::to_string(pool), pool});
      }
    }
    expect_bounded_and_in_turn(nodes, random);
  }
}

TEST(RollOrder, UsesAllTheRoomThatAPoolGives) {
  const std::vector<Rolled> nodes(4, {Turn::worker, "w", 2});
  EXPECT_THAT(roll_order(nodes),
              testing::ElementsAre(testing::Pair(0U, 2U), testing::Pair(1U, 3U)));
}

}  // namespace
}  // namespace slipway::node
