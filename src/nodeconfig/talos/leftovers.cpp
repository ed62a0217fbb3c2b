#include "nodeconfig/talos/leftovers.hpp"

#include <algorithm>
#include <cctype>

#include "base/text.hpp"

namespace slipway::nodeconfig {
namespace {

/// What is under it goes to a program that has variables of its own.
bool is_for_another_program(const std::string& key) {
  return is_one_of(key, {"args", "command", "content", "contents", "entrypoint", "extraKernelArgs",
                         "manifest", "pod", "pods", "rules"});
}

bool has_variable(std::string_view text) {
  const auto fits_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  for (auto at = text.find("${"); at != std::string_view::npos; at = text.find("${")) {
    text.remove_prefix(at + 2);
    const auto* end = std::ranges::find_if_not(text, fits_name);
    // A colon starts a default, as in ${NAME:-value}.
    if (end != text.begin() && end != text.end() && (*end == '}' || *end == ':')) return true;
  }
  return false;
}

void find_leftovers(const Value& value, const fleet::Patch& patch) {
  const auto check_text = [&](const std::string& text, Mark mark) {
    // Text of several lines is a file or a script.
    if (contains(text, "\n") || !has_variable(text)) return;
    refuse_patch(patch, mark, "this holds a ${...} variable, and slipway substitutes none",
                 "write the value itself");
  };
  check_text(value.text(), value.mark());
  for (const Value& item : value.items()) find_leftovers(item, patch);
  // A JSON patch names its place in a text.
  if (value.contains("op") &&
      std::ranges::any_of(split(value["path"].text(), '/'), is_for_another_program)) {
    return;
  }
  for (const auto& [key, child, mark] : value.entries()) {
    if (key == "$$patch")
      refuse_patch(patch, mark, "`$$patch` is escaped for another tool", "write `$patch`");
    check_text(key, mark);
    if (!is_for_another_program(key) || child.contains("$$patch")) find_leftovers(child, patch);
  }
}

}  // namespace

void check_leftovers(const fleet::Patch& patch) {
  for (const Value& document : patch.documents) find_leftovers(document, patch);
}

}  // namespace slipway::nodeconfig
