#include "engine/scheduler.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace slipway::engine {
namespace {

constexpr Duration fastest_poll = 50ms;
/// Polling at this fraction of the time already waited bounds how late a finish is noticed.
constexpr int poll_fraction = 20;
/// Past this many waiting steps each poll comes later, so that together they keep to one in
/// `poll_spacing`, and hundreds of booting nodes cannot crowd out the work that they wait for.
constexpr std::ptrdiff_t waiters_polled_freely = 20;
constexpr Duration poll_spacing = 50ms;
constexpr Duration longest_backoff = 30s;
/// Failures further apart than this are not "in a row", but a step's total is bounded too.
constexpr Duration quiet_spell = 5min;
constexpr int total_failures_per_retry = 4;

}  // namespace

Scheduler::Scheduler(const Dependencies& dependencies, Limits limits, int retries)
    : steps_(dependencies.size()), room_(std::move(limits)), retries_(retries) {
  if (!find_cycle(dependencies).empty()) throw Error("the steps depend on each other in a cycle");
  for (std::size_t step = 0; step < steps_.size(); ++step) {
    steps_[step].unmet = dependencies[step].size();
    for (const std::size_t earlier : dependencies[step]) steps_[earlier].dependents.push_back(step);
    if (dependencies[step].empty()) enqueue(step, Duration::min());
  }
}

void Scheduler::claim(std::size_t step, std::vector<std::string> names) {
  if (names == steps_[step].claims) return;
  set_holding(steps_[step], false);
  steps_[step].claims = std::move(names);
}

std::optional<std::size_t> Scheduler::take(Duration now) {
  auto chosen = queue_.end();
  for (auto entry = queue_.begin(); entry != queue_.end() && entry->first <= now; ++entry) {
    const Step& step = steps_[entry->second];
    const bool is_better =
        chosen == queue_.end() || (step.wants_room() && step.rank < steps_[chosen->second].rank);
    if (!is_better || !has_room(step)) continue;
    chosen = entry;
    if (!step.wants_room() || step.rank == 0) break;
  }
  if (chosen == queue_.end()) return std::nullopt;
  const std::size_t step = chosen->second;
  queue_.erase(chosen);
  set_holding(steps_[step], true);
  steps_[step].state = State::running;
  ++running_;
  return step;
}

Outcome Scheduler::report(std::size_t step, Outcome outcome, Duration now) {
  --running_;
  Step& entry = steps_[step];
  if (!entry.waiting_for.empty()) entry.waited[entry.waiting_for] += now - entry.reported_at;
  entry.waiting_for.clear();
  entry.reported_at = now;
  if (auto* waiting = std::get_if<Waiting>(&outcome)) return wait(step, std::move(*waiting), now);
  if (auto* failed = std::get_if<Failed>(&outcome)) return fail(step, std::move(*failed), now);
  finish(step, State::done, now);
  return outcome;
}

std::optional<Duration> Scheduler::next_due() const {
  for (const auto& [due, step] : queue_) {
    if (has_room(steps_[step])) return due;
  }
  return std::nullopt;
}

Duration Scheduler::waited(std::size_t step, const std::string& what) const {
  const auto found = steps_[step].waited.find(what);
  return found != steps_[step].waited.end() ? found->second : Duration::zero();
}

bool Scheduler::has_room(const Step& step) const {
  return step.holds_claims || std::ranges::none_of(step.claims, [&](const std::string& name) {
           const auto room = room_.find(name);
           return room != room_.end() && room->second <= 0;
         });
}

void Scheduler::set_holding(Step& step, bool holding) {
  if (step.holds_claims == holding) return;
  step.holds_claims = holding;
  for (const std::string& name : step.claims) {
    if (const auto room = room_.find(name); room != room_.end()) room->second += holding ? -1 : 1;
  }
}

void Scheduler::enqueue(std::size_t step, Duration due) {
  steps_[step].state = State::queued;
  queue_.emplace(due, step);
}

void Scheduler::finish(std::size_t step, State state, Duration now) {
  steps_[step].state = state;
  set_holding(steps_[step], false);
  if (state != State::done) return;
  for (const std::size_t dependent : steps_[step].dependents) {
    if (--steps_[dependent].unmet == 0) enqueue(dependent, now);
  }
}

Outcome Scheduler::wait(std::size_t step, Waiting waiting, Duration now) {
  const Duration so_far = waited(step, waiting.what);
  if (so_far >= waiting.limit) {
    finish(step, State::failed, now);
    std::string message = fmt::format("gave up after {} waiting for {}",
                                      format_duration(waiting.limit), waiting.what);
    if (!waiting.seen.empty()) message += "; last seen: " + waiting.seen;
    return Failed{Error(message, waiting.hint)};
  }
  steps_[step].waiting_for = waiting.what;
  Duration pause = std::min(std::max(so_far / poll_fraction, fastest_poll), waiting.slowest_poll);
  // A step that holds a claim has others waiting for it.
  if (steps_[step].claims.empty()) {
    const auto waiters = std::ranges::count_if(
        queue_, [&](const auto& entry) { return !steps_[entry.second].waiting_for.empty(); });
    pause = std::max(pause, (waiters - waiters_polled_freely) * poll_spacing);
  }
  enqueue(step, now + pause);
  return waiting;
}

Outcome Scheduler::fail(std::size_t step, Failed failed, Duration now) {
  Step& entry = steps_[step];
  if (now - entry.failed_at > quiet_spell) entry.recent_failures = 0;
  entry.failed_at = now;
  if (failed.error.kind() != ErrorKind::transient || ++entry.recent_failures > retries_ ||
      ++entry.failures > total_failures_per_retry * retries_) {
    finish(step, State::failed, now);
    return failed;
  }
  const Duration backoff =
      std::min<Duration>(250ms * (1 << std::min(entry.recent_failures, 10)), longest_backoff);
  // Steps that collided on a lock must not all come back at the same moment.
  const auto spread =
      static_cast<int>((step * 7 + static_cast<std::size_t>(entry.failures) * 3) % 8);
  enqueue(step, now + backoff + backoff * spread / 16);
  return Waiting{"another try", failed.error.what(), no_deadline};
}

}  // namespace slipway::engine
