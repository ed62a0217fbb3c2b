#include "fleet/model/source.hpp"

#include <algorithm>

namespace slipway::fleet {
namespace {

bool may_hold_url_credentials(std::string_view line) {
  const std::size_t scheme_end = line.find("://");
  return scheme_end != std::string_view::npos &&
         line.find_first_of("@?", scheme_end) != std::string_view::npos;
}

}  // namespace

Diagnostic Source::diagnostic(Mark mark, std::string problem, std::string hint) const {
  std::string shown = line_at(lines_, mark);
  // People park old tokens in comments.
  shown = shown.substr(0, std::min(shown.find(" #"), shown.find("\t#")));
  if (hidden_lines_.contains(mark.line) || may_hold_url_credentials(shown)) shown.clear();
  return {file_, mark, std::move(problem), std::move(hint), std::move(shown)};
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
