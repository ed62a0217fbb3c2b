#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "base/value.hpp"

namespace slipway {

/// One mistake in a file that a person wrote.
struct Diagnostic {
  std::string file;
  Mark mark;
  std::string problem;
  std::string hint;
  /// The line to show. Left empty where it may hold a secret.
  std::string source_line = {};
};

/// `file:line:column: error: problem`, then the line with a caret, then the hint.
std::string render(const Diagnostic& diagnostic);

/// Decoded text, split at every break that YAML counts.
std::vector<std::string> source_lines(std::string_view text);
/// "" when there is no such line.
std::string line_at(const std::vector<std::string>& lines, Mark mark);
/// The place of a byte in decoded text.
Mark mark_at(std::string_view text, std::size_t offset);

/// Every mistake found in one run, sorted by place; what() is all of them rendered.
class InputError : public Error {
 public:
  explicit InputError(std::vector<Diagnostic> diagnostics);
  [[nodiscard]] const std::vector<Diagnostic>& diagnostics() const { return diagnostics_; }

 private:
  std::vector<Diagnostic> diagnostics_;
};

}  // namespace slipway
