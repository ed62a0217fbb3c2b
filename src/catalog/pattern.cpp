#include "catalog/pattern.hpp"

#include <algorithm>
#include <optional>

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "base/version.hpp"

namespace slipway::catalog {
namespace {

bool is_set(const Value& value) {
  if (value.is_string()) return !value.text().empty();
  if (value.type() == Value::Type::boolean) return value.is_true();
  return value.is_scalar() ? value.to_real() != 0.0 : !value.empty();
}

/// What follows the directive in the key, if the key is that directive.
std::optional<std::string_view> argument(std::string_view key, std::string_view directive) {
  if (!key.starts_with(directive)) return std::nullopt;
  return key.substr(directive.size());
}

class Expander {
 public:
  Expander(const Value& facts, const Value* item) : facts_(facts), item_(item) {}

  /// Nothing when the value is dropped.
  [[nodiscard]] std::optional<Value> expand(const Value& pattern) const {
    if (pattern.is_string()) return substitute(pattern.text());
    if (pattern.empty()) return pattern;
    if (const Value* parts = pattern.find("$join")) {
      return join(expand(*parts).value_or(Value()).to_strings(), "");
    }
    if (const Value* value = pattern.find("$json")) {
      const std::optional<Value> expanded = expand(*value);
      return expanded ? std::optional<Value>(to_json(*expanded)) : std::nullopt;
    }
    Value result;
    for (const Value& item : pattern.items()) add_item(result, item);
    for (const Value::Entry& entry : pattern.entries()) add_entry(result, entry);
    if (result.is_null()) return std::nullopt;
    return result;
  }

 private:
  [[nodiscard]] const Value& fact(std::string_view path) const {
    const std::vector<std::string> steps = split(path, '.');
    if (steps.empty()) throw Error("the catalogue has a \"$\" with no fact after it");
    const bool open = is_one_of(steps.front(), {"settings", "given", "values"});
    const bool in_item = steps.front() == "item" && item_ != nullptr;
    const Value* value = in_item ? item_ : &facts_;
    for (std::size_t i = in_item ? 1 : 0; i < steps.size() && !value->is_null(); ++i) {
      if (!open && !value->contains(steps[i])) {
        throw Error(fmt::format("the catalogue refers to \"{}\", which is not a fact", path));
      }
      value = &(*value)[steps[i]];
    }
    return *value;
  }

  [[nodiscard]] bool passes(std::string_view test) const {
    if (test.starts_with('!')) return !passes(test.substr(1));
    const std::size_t at = test.find_first_of("=<>");
    const Value& value = fact(test.substr(0, at));
    if (at == std::string_view::npos) return is_set(value);
    if (test[at] == '=') return value.is_scalar() && value.text() == test.substr(at + 1);

    const std::string_view operand = test.substr(at + 1);
    if (const auto limit = Version::parse(operand)) {
      const auto version = Version::parse(value.text());
      return version && (test[at] == '<' ? *version < *limit : *version > *limit);
    }
    const auto left = value.to_int();
    const auto right = operand.starts_with('$') ? fact(operand.substr(1)).to_int()  //
                                                : parse_int(operand);
    return left && right && (test[at] == '<' ? *left < *right : *left > *right);
  }

  /// Nothing when the key is not a condition.
  [[nodiscard]] std::optional<bool> condition(std::string_view key) const {
    const auto all_pass = [&](std::string_view tests) {
      // Counted rather than cut short, so that every test's spelling is checked.
      return std::ranges::count_if(split(tests, ' '),
                                   [&](const std::string& test) { return !passes(test); }) == 0;
    };
    if (const auto tests = argument(key, "$if ")) return all_pass(*tests);
    if (const auto tests = argument(key, "$unless ")) return !all_pass(*tests);
    return std::nullopt;
  }

  [[nodiscard]] std::optional<Value> substitute(std::string_view text) const {
    if (text.starts_with("$$")) return text.substr(1);
    if (!text.starts_with('$')) return text;
    const Value& value = fact(text.substr(1));
    if (value.is_null()) return std::nullopt;
    return value;
  }

  void splice(Value& list, const Value& body) const {
    const std::optional<Value> expanded = expand(body);
    if (!expanded) return;
    if (!expanded->is_list()) return list.push(*expanded);
    for (const Value& item : expanded->items()) list.push(item);
  }

  void add_item(Value& list, const Value& pattern) const {
    if (pattern.entries().size() == 1) {
      const Value::Entry& only = pattern.entries().front();
      if (const auto holds = condition(only.key)) {
        if (*holds) splice(list, only.value);
        return;
      }
      if (const auto path = argument(only.key, "$each ")) {
        for (const Value& item : fact(*path).items()) {
          Expander(facts_, &item).splice(list, only.value);
        }
        return;
      }
    }
    if (auto value = expand(pattern)) list.push(std::move(*value));
  }

  void add_entry(Value& map, const Value::Entry& entry) const {
    const std::optional<bool> holds = condition(entry.key);
    if (holds == false) return;
    const std::optional<Value> value = expand(entry.value);
    if (!value) return;
    if (holds) return merge_into(map, *value);
    if (const auto key = substitute(entry.key)) merge_into(map.at(key->text()), *value);
  }

  const Value& facts_;
  const Value* item_;
};

}  // namespace

Value expand(const Value& pattern, const Value& facts) {
  return Expander(facts, nullptr).expand(pattern).value_or(Value());
}

void merge_into(Value& base, const Value& overlay) {
  if (!base.is_map() || !overlay.is_map()) {
    base = overlay;
    return;
  }
  for (const Value::Entry& entry : overlay.entries()) merge_into(base.at(entry.key), entry.value);
}

}  // namespace slipway::catalog
