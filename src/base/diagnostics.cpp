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

std::vector<std::string> source_lines(std::string_view text) {
  std::string plain(text);
  for (const char* ending : {"\u0085", "\u2028", "\u2029"})
    plain = replace_all(plain, ending, "\n");
  return split(plain, '\n');
}

std::string line_at(const std::vector<std::string>& lines, Mark mark) {
  const auto index = static_cast<std::size_t>(mark.line) - 1;
  return index < lines.size() ? lines[index] : "";
}

Mark mark_at(std::string_view text, std::size_t offset) {
  const std::string_view before = text.substr(0, offset);
  return {static_cast<int>(std::ranges::count(before, '\n')) + 1,
          static_cast<int>(before.size() - (before.rfind('\n') + 1)) + 1};
}

InputError::InputError(std::vector<Diagnostic> diagnostics)
    : Error(ErrorKind::bad_input, sort_and_render(diagnostics)),
      diagnostics_(std::move(diagnostics)) {}

}  // namespace slipway
