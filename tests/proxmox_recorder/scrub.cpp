#include "tests/proxmox_recorder/scrub.hpp"

#include <algorithm>
#include <cctype>
#include <regex>
#include <utility>
#include <vector>

#include "base/json.hpp"
#include "base/text.hpp"

namespace slipway::recorder {
namespace {

bool is_inside_word(const std::string& text, std::size_t at) {
  const auto is_letter = [&](std::size_t index) {
    return index < text.size() && std::isalnum(static_cast<unsigned char>(text[index])) != 0;
  };
  return at > 0 && is_letter(at - 1) && is_letter(at);
}

std::string scrub_text(std::string text) {
  static const std::vector<std::pair<std::regex, const char*>> rules = {
      {std::regex("(UPID:[^:]+):[0-9A-F]+:[0-9A-F]+:[0-9A-F]+:"), "$1:<id>:"},
      {std::regex("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"), "<uuid>"},
      {std::regex("[0-9a-f]{32,}"), "<digest>"},
      {std::regex("BC:24:11(:[0-9A-F]{2}){3}"), "<mac>"},
      {std::regex("creation-qemu=[0-9.]+,ctime=[0-9]+"), "<creation>"},
      {std::regex("(address info for: [^ ]+): [A-Za-z ]+"), "$1: <the resolver's error>"},
      {std::regex("^qemu-img[^ :]*:"), "qemu-img:"},
      {std::regex("/[^ ']*/(images|template|import)/"), "<folder>/"}};
  for (const auto& [pattern, placeholder] : rules)
    text = std::regex_replace(text, pattern, placeholder);
  return text;
}

void sort_parts(Value& value) {
  if (value.is_map()) std::ranges::sort(value.edit_entries(), {}, &Value::Entry::key);
  if (value.is_list())
    std::ranges::sort(value.edit_items(), {}, [](const Value& row) { return to_json(row); });
}

}  // namespace

std::string rename(const std::string& text, const std::map<std::string, std::string>& names) {
  std::string renamed;
  for (std::size_t at = 0; at < text.size();) {
    // Backwards, so that "local-lvm" is tried before "local".
    const auto name = std::find_if(names.rbegin(), names.rend(), [&](const auto& entry) {
      return text.compare(at, entry.first.size(), entry.first) == 0 && !is_inside_word(text, at) &&
             !is_inside_word(text, at + entry.first.size());
    });
    renamed += name == names.rend() ? text.substr(at, 1) : name->second;
    at += name == names.rend() ? 1 : name->first.size();
  }
  return renamed;
}

Value scrub(const Value& value) {
  if (value.is_string()) return scrub_text(value.text());
  Value result = value;
  if (value.is_list()) {
    for (Value& item : result.edit_items()) item = scrub(item);
  } else if (value.is_map()) {
    for (Value::Entry& entry : result.edit_entries()) {
      const bool varies = is_one_of(entry.key, {"ctime", "endtime", "next-run", "pid", "pstart",
                                                "snaptime", "starttime", "used"});
      entry.value = varies ? shape_of(entry.value) : scrub(entry.value);
    }
  }
  sort_parts(result);
  return result;
}

Value shape_of(const Value& value) {
  if (value.is_string()) return "<text>";
  if (value.type() == Value::Type::boolean) return "<boolean>";
  if (value.is_scalar()) return "<number>";
  Value result = value;
  if (value.is_map()) {
    for (Value::Entry& entry : result.edit_entries()) entry.value = shape_of(entry.value);
    sort_parts(result);
  } else if (value.is_list()) {
    std::vector<Value>& rows = result.edit_items();
    for (Value& row : rows) row = shape_of(row);
    sort_parts(result);
    rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
  }
  return result;
}

}  // namespace slipway::recorder
