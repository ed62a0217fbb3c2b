#pragma once

#include <map>
#include <stdexcept>
#include <string>
#include <utility>

namespace slipway::lab::proxmox {

/// A refusal in Proxmox's own words: a request's status line, or a task's exit status.
class ApiError : public std::runtime_error {
 public:
  using Details = std::map<std::string, std::string>;

  ApiError(int code, const std::string& message, Details details = {})
      : std::runtime_error(message), status(code), errors(std::move(details)) {}

  /// The message, followed by what is wrong with each parameter.
  [[nodiscard]] std::string full_text() const {
    std::string text = what();
    for (const auto& [parameter, problem] : errors) text += " " + parameter + ": " + problem;
    return text;
  }

  int status;
  Details errors;
};

[[noreturn]] inline void fail(const std::string& message) { throw ApiError(500, message); }

[[noreturn]] inline void reject(ApiError::Details errors) {
  throw ApiError(400, "Parameter verification failed.", std::move(errors));
}

[[noreturn]] inline void reject(const std::string& parameter, const std::string& problem) {
  reject(ApiError::Details{{parameter, problem}});
}

[[noreturn]] inline void forbid(const std::string& detail = {}) {
  throw ApiError(403, "Permission check failed" + (detail.empty() ? "" : " (" + detail + ")"));
}

}  // namespace slipway::lab::proxmox
