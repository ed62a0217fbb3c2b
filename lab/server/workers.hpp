#pragma once

#include <chrono>
#include <functional>
#include <future>
#include <list>

namespace slipway::lab {

/// A thread for each job, all awaited at the end. For use by one thread at a time.
class Workers {
 public:
  void start(std::function<void()> job) {
    jobs_.remove_if([](const std::future<void>& other) {
      return other.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    });
    jobs_.push_back(std::async(std::launch::async, std::move(job)));
  }

 private:
  std::list<std::future<void>> jobs_;
};

}  // namespace slipway::lab
