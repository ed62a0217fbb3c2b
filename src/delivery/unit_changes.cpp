#include "delivery/unit_changes.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.hpp"
#include "base/value_changes.hpp"
#include "delivery/objects.hpp"
#include "fleet/load/literal_secrets.hpp"

namespace slipway::delivery {
namespace {

/// What a unit from a git repository follows.
Value source_of(const gitops::Declared& unit) {
  const Value& first = unit.declaration.front()["spec"];
  const Value& last = unit.declaration.back()["spec"];
  if (last.contains("source")) return last["source"];
  return Value::map({{"url", first["url"]}, {"ref", first["ref"]}, {"path", last["path"]}});
}

std::vector<std::string> changed_objects(const Value& before, const Value& after) {
  const auto twin_in = [](const Value& list, const Value& object) -> const Value* {
    const auto found = std::ranges::find(list.items(), title_of(object), title_of);
    return found == list.items().end() ? nullptr : &*found;
  };
  std::vector<std::string> lines;
  for (const Value& object : after.items()) {
    const Value* twin = twin_in(before, object);
    if (twin == nullptr || *twin != object)
      lines.push_back((twin != nullptr ? "~ " : "+ ") + title_of(object));
  }
  for (const Value& object : before.items()) {
    if (twin_in(after, object) == nullptr) lines.push_back("- " + title_of(object));
  }
  return lines;
}

}  // namespace

std::vector<std::string> changed_values(const Value& before, const Value& after) {
  const auto shown = [](const Value& values) {
    return values.empty() ? Value::map() : fleet::masked_values(values);
  };
  const Value from = shown(before);
  const Value to = shown(after);
  ValueDiffer differ;
  differ.compare(&from, &to, "values");
  return mapped(differ.take(), &ValueChange::str);
}

std::vector<std::string> changes_to_unit(const std::string& name, const gitops::Declared& before,
                                         const gitops::Declared& after) {
  const auto outline = [](const gitops::Declared& unit) {
    if (unit.version.empty()) return Value::map({{"source", source_of(unit)}});
    return Value::map({{"version", unit.version}, {"namespace", unit.namespace_name}});
  };
  const Value from = outline(before);
  const Value to = outline(after);
  ValueDiffer differ;
  differ.compare(&from, &to);
  std::vector<std::string> lines = mapped(differ.take(), &ValueChange::str);
  const bool is_chart = !before.version.empty() || !after.version.empty();
  std::ranges::move(is_chart ? changed_values(before.values, after.values)
                             : changed_objects(before.content, after.content),
                    std::back_inserter(lines));
  for (std::string& line : lines) line = fmt::format("{}: {}", printable(name), line);
  return lines;
}

}  // namespace slipway::delivery
