#include "lab/run/fleet_text.hpp"

#include <map>

#include <fmt/core.h>

#include "base/text.hpp"
#include "base/yaml.hpp"

namespace slipway::lab {
namespace {

struct Edit {
  std::string place;
  std::string from;
  std::string to;
};

/// By line and column, last first, so that no edit moves another. Aliases share one.
using Edits = std::map<std::pair<int, int>, Edit, std::greater<>>;

void collect(const Value& value, std::vector<std::string>& keys, const ScalarRule& rule,
             Edits& edits) {
  if (value.is_scalar()) {
    const std::string wanted = rule(keys, value.text());
    if (wanted == value.text()) return;
    edits[{value.mark().line, value.mark().column}] = {join(keys, "."), value.text(), wanted};
  }
  for (const Value& item : value.items()) collect(item, keys, rule, edits);
  for (const Value::Entry& entry : value.entries()) {
    keys.push_back(entry.key);
    collect(entry.value, keys, rule, edits);
    keys.pop_back();
  }
}

Edits edits_for(const std::string& yaml, const ScalarRule& rule) {
  Edits edits;
  std::vector<std::string> keys;
  collect(parse_yaml(yaml, {.file = "fleet.yaml"}), keys, rule, edits);
  return edits;
}

std::size_t line_start(const std::string& text, int line) {
  std::size_t offset = 0;
  while (--line > 0) offset = text.find('\n', offset) + 1;
  return offset;
}

}  // namespace

std::string rewrite_scalars(const std::string& yaml, const ScalarRule& rule) {
  std::string text = yaml;
  for (const auto& [mark, edit] : edits_for(yaml, rule)) {
    // Columns count characters, so in bytes the scalar starts here or later.
    const std::size_t at = text.find(edit.from, line_start(text, mark.first) + mark.second - 1);
    if (at != std::string::npos) text.replace(at, edit.from.size(), edit.to);
  }
  const Edits left = edits_for(text, rule);
  if (left.empty()) return text;
  const auto& [mark, edit] = *left.begin();
  throw Error(ErrorKind::bad_input,
              fmt::format("line {}: the lab cannot replace {} in its copy", mark.first, edit.place),
              "write that value on one line, without escapes");
}

}  // namespace slipway::lab
