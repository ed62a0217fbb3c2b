#pragma once

#include <atomic>
#include <functional>

#include "base/clock.hpp"

namespace slipway {

/// Moves only when something sleeps, so simulated minutes take no real time.
class ManualClock final : public Clock {
 public:
  explicit ManualClock(Time start = SystemClock().now()) : start_(start) {}
  [[nodiscard]] Time now() const override { return start_.load() + elapsed_.load(); }
  [[nodiscard]] Duration elapsed() const override { return elapsed_; }
  void sleep(Duration duration) override {
    elapsed_ = elapsed_.load() + duration;
    if (listener_) listener_();
  }

  /// Moves the calendar alone, as setting a machine's clock does.
  void jump(Duration duration) { start_ = start_.load() + duration; }
  /// Runs after each sleep, so that a simulation keeps up.
  void on_advance(std::function<void()> listener) { listener_ = std::move(listener); }

 private:
  std::atomic<Time> start_;
  std::atomic<Duration> elapsed_{Duration::zero()};
  std::function<void()> listener_;
};

}  // namespace slipway
