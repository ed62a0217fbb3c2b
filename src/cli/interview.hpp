#pragma once

#include <functional>
#include <optional>
#include <string>

#include "cli/context.hpp"

namespace slipway::cli {

struct Question {
  /// The flag that answers it.
  std::string flag;
  std::string text;
  /// What Enter means. Without one, an answer is needed.
  std::optional<std::string> fallback = {};
  /// Printed first, if the question is asked at all.
  std::string preface = {};
};

/// Gets each answer from its flag, else at the terminal, else from its default.
class Interview {
 public:
  /// Takes an answer, or throws Error to say what is wrong with it.
  using Take = std::function<void(const std::string&)>;

  explicit Interview(Context& context) : context_(context) {}

  /// Asks again until `take` accepts. A bad flag or default throws Error (bad_input).
  void ask(const Question& question, const Take& take) const { ask_unless(false, question, take); }
  /// When the default is obvious, only a flag can change it.
  void ask_unless(bool is_obvious, const Question& question, const Take& take) const;
  /// Whether there is a terminal, and --yes was not given.
  [[nodiscard]] bool can_ask() const;
  /// These three need can_ask(), and throw at the end of input.
  [[nodiscard]] std::string read(const std::string& prompt) const;
  [[nodiscard]] Secret read_secret(const std::string& prompt) const;
  [[nodiscard]] bool confirm(const std::string& question) const;

 private:
  Context& context_;
};

}  // namespace slipway::cli
