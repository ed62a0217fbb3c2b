#pragma once

#include <string>

#include "base/error.hpp"

namespace slipway::proxmox {

/// Proxmox answers 500 for nearly everything, so its text is read here, once, into a cause.
class ApiError : public Error {
 public:
  enum class Cause {
    other,
    denied,
    /// Absent, or on another host.
    no_such_vm,
    vmid_taken,
    /// The request did not run.
    host_unreachable,
    /// The request may have run: read before sending it again.
    no_answer,
    /// Something else holds a lock, or the config changed since it was read.
    busy,
    agent_silent,
    no_such_task,
  };

  /// `status` is 0 for a task that failed.
  ApiError(const std::string& context, int status, const std::string& text);
  ApiError(Cause cause, const std::string& message);

  [[nodiscard]] Cause cause() const { return cause_; }

 private:
  Cause cause_;
};

}  // namespace slipway::proxmox
