#include "base/diagnostics.hpp"

#include <algorithm>
#include <tuple>

#include <fmt/core.h>

#include "base/text.hpp"

namespace slipway {
namespace {

constexpr std::size_t longest_shown_line = 200;
constexpr std::size_t longest_shown_text = 2000;

std::string sort_and_render(std::vector<Diagnostic>& diagnostics) {
  const auto identity = [](const Diagnostic& d) {
    return std::tie(d.file, d.mark.line, d.mark.column, d.problem);
  };
  std::ranges::sort(diagnostics, {}, identity);
  const auto repeats = std::ranges::unique(diagnostics, {}, identity);
  diagnostics.erase(repeats.begin(), repeats.end());
  std::string text;
  for (const Diagnostic& diagnostic : diagnostics) text += render(diagnostic);
  return std::string(trim(text));
}

}  // namespace

std::string render(const Diagnostic& diagnostic) {
  const auto [line, column] = diagnostic.mark;
  std::string text = printable(diagnostic.file, longest_shown_text);
  if (line > 0) text += fmt::format(":{}:{}", line, column);
  text += fmt::format(": error: {}\n", printable(diagnostic.problem, longest_shown_text));
  std::string shown = diagnostic.source_line;
  if (!shown.empty() && shown.size() <= longest_shown_line && column > 0) {
    std::ranges::replace_if(shown, [](unsigned char c) { return c < ' ' || c == 0x7F; }, ' ');
    text += fmt::format("{:>5} | {}\n      | {:>{}}\n", line, shown, '^', column);
  }
  if (!diagnostic.hint.empty()) {
    text += fmt::format("  hint: {}\n", printable(diagnostic.hint, longest_shown_text));
  }
  return text;
}

std::string source_line(std::string_view text, int number) {
  if (number < 1) return {};
  text = without_byte_order_mark(text);
  for (int line = 1; line < number; ++line) {
    const std::size_t end = text.find('\n');
    if (end == std::string_view::npos) return {};
    text.remove_prefix(end + 1);
  }
  return std::string(text.substr(0, text.find_first_of("\r\n")));
}

InputError::InputError(std::vector<Diagnostic> diagnostics)
    : Error(ErrorKind::bad_input, sort_and_render(diagnostics)),
      diagnostics_(std::move(diagnostics)) {}

}  // namespace slipway
