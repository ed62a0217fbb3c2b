#include "base/value_changes.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/json.hpp"
#include "base/text.hpp"

namespace slipway {
namespace {

bool has_fields(const Value* value) {
  return value != nullptr && !value->empty() &&
         (value->is_map() || !std::ranges::all_of(value->items(), &Value::is_scalar));
}

}  // namespace

std::string ValueChange::str() const {
  return fmt::format("{}: {} -> {}", path, before.value_or("(none)"), after.value_or("(none)"));
}

bool ValueDiffer::is_same(const Value& one, const Value& other, const std::string& path) const {
  return one == other || (one.is_scalar() && other.is_scalar() && one.text() == other.text() &&
                          goes_by_text_ && goes_by_text_(path));
}

/// For a scalar, a list of scalars, or something empty.
std::optional<std::string> ValueDiffer::show(const Value* value, const Secrecy& secrecy) const {
  const auto show_scalar = [&](const Value& item) -> std::string {
    if (known_.has(item.text())) return std::string(masked);
    return item.text().empty() ? "\"\"" : printable(secrecy.mask(item).text(), 200);
  };
  if (value == nullptr) return std::nullopt;
  if (value->is_scalar()) return show_scalar(*value);
  if (value->empty()) return to_json(*value);
  if (secrecy.is_secret()) return std::string(masked);
  return "[" + join(mapped(value->items(), show_scalar), ", ") + "]";
}

void ValueDiffer::compare(const Value* before, const Value* after, const std::string& path,
                          const Secrecy& secrecy) {
  const bool has_both = before != nullptr && after != nullptr;
  if (has_both ? is_same(*before, *after, path) : before == after) return;
  if (!has_fields(before) && !has_fields(after)) {
    changes_.push_back(
        {printable(mask_credentials(path)), show(before, secrecy), show(after, secrecy)});
    return;
  }
  if (has_both && before->type() != after->type()) {
    compare(before, nullptr, path, secrecy);
    return compare(nullptr, after, path, secrecy);
  }
  const Value absent;
  const Value& from = before != nullptr ? *before : absent;
  const Value& to = after != nullptr ? *after : absent;
  const auto compare_key = [&](const std::string& key) {
    compare(from.find(key), to.find(key), path.empty() ? key : path + "." + key,
            secrecy.under(key));
  };
  for (const Value::Entry& entry : from.entries()) compare_key(entry.key);
  for (const Value::Entry& entry : to.entries()) {
    if (!from.contains(entry.key)) compare_key(entry.key);
  }
  for (std::size_t i = 0; i < std::max(from.items().size(), to.items().size()); ++i) {
    compare(i < from.size() ? &from[i] : nullptr, i < to.size() ? &to[i] : nullptr,
            fmt::format("{}[{}]", path, i), secrecy);
  }
}

}  // namespace slipway
