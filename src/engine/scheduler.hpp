#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/graph.hpp"

namespace slipway::engine {

/// Decides which step runs when. It does no I/O and reads no clock: it hands out steps, and is
/// told how and when each ended.
class Scheduler {
 public:
  enum class State { held, queued, running, done, failed };

  /// Throws if the dependencies form a cycle. A step may fail transiently `retries` times in a row.
  Scheduler(const Dependencies& dependencies, Limits limits, int retries);

  /// Sets what the step's next run counts against. A claim that it already holds is kept.
  void claim(std::size_t step, std::vector<std::string> names);
  /// Of the steps that want room under a limit, the lowest rank gets it.
  void rank(std::size_t step, std::size_t rank) { steps_[step].rank = rank; }
  /// A step that is due and within its limits, now counted as running.
  std::optional<std::size_t> take(Duration now);
  /// Returns the outcome as it counts: a wait past its deadline has failed, and a transient
  /// failure that will be retried is a wait.
  Outcome report(std::size_t step, Outcome outcome, Duration now);

  /// When a queued step that no limit holds back is next due.
  [[nodiscard]] std::optional<Duration> next_due() const;
  /// Steps still held then are those that depend on a failure.
  [[nodiscard]] bool finished() const { return queue_.empty() && running_ == 0; }
  [[nodiscard]] State state(std::size_t step) const { return steps_[step].state; }
  /// How long the step has waited for this, as of its last report.
  [[nodiscard]] Duration waited(std::size_t step, const std::string& what) const;

 private:
  struct Step {
    State state = State::held;
    std::size_t unmet = 0;
    std::vector<std::size_t> dependents;
    std::vector<std::string> claims;
    bool holds_claims = false;
    std::size_t rank = 0;
    /// Summed for each text, so that a step that flaps between two waits still meets a deadline.
    std::map<std::string, Duration> waited;
    std::string waiting_for;
    Duration reported_at{};
    Duration failed_at{};
    int recent_failures = 0;
    int failures = 0;

    [[nodiscard]] bool wants_room() const { return !holds_claims && !claims.empty(); }
  };

  [[nodiscard]] bool has_room(const Step& step) const;
  void set_holding(Step& step, bool holding);
  void enqueue(std::size_t step, Duration due);
  void finish(std::size_t step, State state, Duration now);
  Outcome wait(std::size_t step, Waiting waiting, Duration now);
  Outcome fail(std::size_t step, Failed failed, Duration now);

  std::vector<Step> steps_;
  Limits room_;
  int retries_;
  std::set<std::pair<Duration, std::size_t>> queue_;
  std::size_t running_ = 0;
};

}  // namespace slipway::engine
