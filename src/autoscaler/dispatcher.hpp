#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "autoscaler/job.hpp"
#include "autoscaler/placer.hpp"

namespace slipway::autoscaler {

/// The work behind the calls: it shares out what is due among any number of threads.
class Dispatcher {
 public:
  explicit Dispatcher(const Clock& clock) : clock_(clock) {}

  /// Does one piece of work that is due, and returns false if there is none. When `term` changes,
  /// all that was known from before is dropped.
  bool work(const std::shared_ptr<ProviderContext>& context, int term);
  /// Blocks until nudge(), or for that long in real time.
  void rest(Duration longest);
  void nudge();

 private:
  struct Slot {
    std::shared_ptr<Job> job;
    bool is_busy = false;
    /// Unset while it has nothing to do.
    std::optional<Duration> due;
    /// The instance's condition when it was last stepped. A change makes it due at once.
    std::string condition;
    /// Set while it has one of that host's turns at making or deleting a VM.
    std::string turn_on;
  };
  struct Chore {
    bool is_busy = false;
    Duration due = Duration::min();
  };
  using Task = std::function<void()>;

  Task next_task(const std::shared_ptr<ProviderContext>& context);
  Task next_job(const std::shared_ptr<ProviderContext>& context, const Record& record);
  Task start_chore(Chore& chore, const char* name, ProviderContext& context,
                   std::function<Duration()> run);
  void step(const std::string& name, Job& job, Telemetry& telemetry);
  Duration place(ProviderContext& context);
  Duration audit(ProviderContext& context);

  const Clock& clock_;
  std::mutex mutex_;
  std::condition_variable nudged_;
  bool is_nudged_ = false;
  int term_ = 0;
  std::map<std::string, Slot> slots_;
  Chore placing_;
  Chore auditing_;
  /// When an audit next looks for lost ISOs.
  Duration seeds_due_ = Duration::min();
  Placer placer_;
};

}  // namespace slipway::autoscaler
