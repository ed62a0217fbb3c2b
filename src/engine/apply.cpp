#include "engine/apply.hpp"

#include <mutex>

#include <fmt/core.h>

namespace slipway::engine {
namespace {

constexpr int apply_retries = 8;

class Application {
 public:
  Application(const Graph& graph, const Plan& approved, const Execution& execution,
              const EventSink& sink)
      : graph_(graph),
        approved_(approved),
        execution_(execution),
        sink_(sink),
        scheduler_(graph.acting_order(), graph.limits(), apply_retries),
        started_at_(graph.size()) {}

  Report run() {
    for (std::size_t step = 0; step < graph_.size(); ++step) {
      scheduler_.claim(step, graph_[step].claims());
      scheduler_.rank(step, graph_.rank_of(step));
    }
    execute(
        scheduler_, execution_, [this](std::size_t step) { return take_step(step); },
        [this](std::size_t step, Outcome outcome) { end_step(step, std::move(outcome)); });
    report_.interrupted = !scheduler_.finished();
    for (std::size_t step = 0; step < graph_.size(); ++step) {
      const Scheduler::State state = scheduler_.state(step);
      if (state == Scheduler::State::done || state == Scheduler::State::failed) continue;
      for (const Change& change : planned(step).changes) {
        report_.not_done.push_back(change.address);
      }
    }
    return report_;
  }

 private:
  [[nodiscard]] const Diff& planned(std::size_t step) const {
    return approved_.of(graph_.address_of(graph_[step]));
  }

  Outcome take_step(std::size_t step) {
    Resource& resource = graph_[step];
    if (const Observation seen = resource.observe(); seen.is_unknown()) {
      if (seen.patience == Duration::zero()) return Failed{Error(seen.why, seen.hint)};
      return Waiting{"an answer", seen.why, seen.patience, seen.hint};
    }
    const Diff diff = resource.diff();
    if (!diff.refusals.empty()) return Failed{diff.refusals.front()};
    for (const Change& change : diff.changes) {
      if (change.disruption <= planned(step).disruption()) continue;
      return Failed{Error(fmt::format("this now costs a {} that the plan did not show: {}",
                                      name_of(change.disruption), change.reason),
                          "run the command again to review the new plan")};
    }
    if (!diff.changes.empty()) start(step, diff.changes.front().reason);
    return resource.act([this, step](const std::string& what, Transfer transfer) {
      emit(step, {.type = Event::Type::waiting, .detail = what, .transfer = transfer});
      return !execution_.is_stopping();
    });
  }

  void end_step(std::size_t step, Outcome outcome) {
    const Duration now = execution_.clock.elapsed();
    outcome = scheduler_.report(step, std::move(outcome), now);
    if (const auto* waiting = std::get_if<Waiting>(&outcome)) {
      scheduler_.claim(step, graph_[step].claims());
      start(step, "");
      emit(step, {.type = Event::Type::waiting,
                  .detail = waiting->what + (waiting->seen.empty() ? "" : ": " + waiting->seen),
                  .spent = scheduler_.waited(step, waiting->what),
                  .limit = waiting->limit,
                  .transfer = waiting->transfer});
      return;
    }
    const Duration spent = now - started_at_[step].value_or(now);
    if (const auto* failed = std::get_if<Failed>(&outcome)) {
      report_.failures.push_back({graph_[step].address(), failed->error});
      emit(step, {.type = Event::Type::failed, .detail = failed->error.what(), .spent = spent});
    } else if (started_at_[step]) {
      emit(step,
           {.type = Event::Type::done, .detail = std::get<Done>(outcome).detail, .spent = spent});
    }
  }

  void start(std::size_t step, const std::string& detail) {
    if (started_at_[step]) return;
    started_at_[step] = execution_.clock.elapsed();
    emit(step, {.type = Event::Type::started, .detail = detail});
  }

  void emit(std::size_t step, Event event) {
    event.time = execution_.clock.now();
    event.address = graph_[step].address();
    const std::lock_guard lock(sink_mutex_);
    sink_(event);
  }

  const Graph& graph_;
  const Plan& approved_;
  const Execution& execution_;
  const EventSink& sink_;
  Scheduler scheduler_;
  std::vector<std::optional<Duration>> started_at_;
  std::mutex sink_mutex_;
  Report report_;
};

}  // namespace

Report apply(const Graph& graph, const Plan& approved, const Execution& execution,
             const EventSink& sink) {
  return Application(graph, approved, execution, sink).run();
}

}  // namespace slipway::engine
