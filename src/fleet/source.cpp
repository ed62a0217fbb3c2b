#include "fleet/source.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace slipway::fleet {
namespace {

/// Columns count characters, not bytes.
std::string_view from_column(std::string_view line, int column) {
  const auto continues_character = [](unsigned char c) { return (c & 0xC0) == 0x80; };
  for (; column > 1 && !line.empty(); --column) {
    line.remove_prefix(1);
    while (!line.empty() && continues_character(line.front())) line.remove_prefix(1);
  }
  return line;
}

bool may_hold_url_credentials(std::string_view line) {
  const std::size_t scheme_end = line.find("://");
  return scheme_end != std::string_view::npos &&
         line.find_first_of("@?", scheme_end) != std::string_view::npos;
}

}  // namespace

Source::Source(std::string file, std::string text)
    : file_(std::move(file)), text_(std::move(text)) {
  line_starts_.push_back(text_.size() - without_byte_order_mark(text_).size());
  // Every break that YAML counts, or a mark's line would be another line here.
  for (std::size_t i = 0; i < text_.size(); ++i) {
    const std::string_view rest = std::string_view(text_).substr(i);
    if (rest.starts_with("\r\n")) continue;
    for (const std::string_view ending : {"\n", "\r", "\u0085", "\u2028", "\u2029"}) {
      if (rest.starts_with(ending)) line_starts_.push_back(i + ending.size());
    }
  }
}

std::string_view Source::line(int number) const {
  const auto index = static_cast<std::size_t>(number) - 1;
  if (number < 1 || index >= line_starts_.size()) return {};
  const std::size_t end = index + 1 < line_starts_.size() ? line_starts_[index + 1] : text_.size();
  const auto text = std::string_view(text_).substr(line_starts_[index], end - line_starts_[index]);
  return text.substr(0, text.find_first_of("\r\n"));
}

Diagnostic Source::diagnostic(Mark mark, std::string problem, std::string hint) const {
  std::string_view shown = line(mark.line);
  // People park old tokens in comments.
  shown = shown.substr(0, std::min(shown.find(" #"), shown.find("\t#")));
  if (hidden_lines_.contains(mark.line) || may_hold_url_credentials(shown)) shown = {};
  return {file_, mark, std::move(problem), std::move(hint), std::string(shown)};
}

void Source::hide(const Value& value) {
  const auto breaks = static_cast<int>(std::ranges::count(value.text(), '\n'));
  for (int i = 0; i <= breaks; ++i) hide_line(value.mark().line + i);
  for (const Value& item : value.items()) hide(item);
  for (const Value::Entry& entry : value.entries()) {
    hide_line(entry.key_mark.line);
    hide(entry.value);
  }
}

bool Source::is_written_null(const Value& value) const {
  std::string_view text = from_column(line(value.mark().line), value.mark().column);
  if (text.starts_with('&')) text = trim(text.substr(std::min(text.find(' '), text.size())));
  return value.is_null() && (text.starts_with('~') || text.starts_with("!!null") ||
                             to_lower(text.substr(0, 4)) == "null");
}

void Problems::add(Mark mark, std::string problem, std::string hint) {
  here_.push_back({source_.file(), mark, std::move(problem), std::move(hint)});
}

void Problems::throw_if_any() const {
  if (count() == 0) return;
  // Lines are attached only now, when every line that must stay hidden is known.
  std::vector<Diagnostic> all = elsewhere_;
  for (const Diagnostic& d : here_) all.push_back(source_.diagnostic(d.mark, d.problem, d.hint));
  throw InputError(std::move(all));
}

}  // namespace slipway::fleet
