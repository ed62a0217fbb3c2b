#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace slipway {

/// Callers branch on the kind, never on the text.
enum class ErrorKind {
  failed,         ///< Trying again will not help.
  transient,      ///< The same call may work later.
  bad_input,      ///< A file or flag is wrong.
  locked,         ///< Another run holds the state.
  needs_consent,  ///< An unattended run lacks its consent flag.
};

/// The message names the place and the cause; the hint gives the next step.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message, std::string hint = {})
      : Error(ErrorKind::failed, message, std::move(hint)) {}
  Error(ErrorKind kind, const std::string& message, std::string hint = {})
      : std::runtime_error(message), kind_(kind), hint_(std::move(hint)) {}

  [[nodiscard]] ErrorKind kind() const { return kind_; }
  [[nodiscard]] const std::string& hint() const { return hint_; }

 private:
  ErrorKind kind_;
  std::string hint_;
};

}  // namespace slipway
