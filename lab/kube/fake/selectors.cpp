#include "lab/kube/fake/selectors.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.hpp"
#include "lab/kube/fake/refusal.hpp"

namespace slipway::lab::kube::fake {
namespace {

/// Splits at the commas that are outside parentheses.
std::vector<std::string> requirements_of(std::string_view text) {
  std::vector<std::string> parts;
  for (const std::string& piece : split(text, ',')) {
    if (!parts.empty() && contains(parts.back(), "(") && !contains(parts.back(), ")")) {
      parts.back() += "," + piece;
    } else {
      parts.push_back(piece);
    }
  }
  return parts;
}

Value expression(std::string_view key, std::string_view operation, std::string_view values) {
  key = trim(key);
  if (key.empty() || key.find_first_of(" ()!=") != std::string_view::npos) {
    throw bad_request(fmt::format("unable to parse requirement: invalid key \"{}\"", key));
  }
  Value list = values.empty() ? Value::list({""}) : Value::list();
  for (const std::string& value : split(values, ',')) list.push(trim(value));
  return Value::map({{"key", key}, {"operator", operation}, {"values", list}});
}

Value parse_requirement(std::string_view text) {
  constexpr std::pair<std::string_view, std::string_view> operators[] = {
      {"!=", "NotIn"}, {"==", "In"}, {"=", "In"}, {" notin ", "NotIn"}, {" in ", "In"}};
  for (const auto& [spelling, operation] : operators) {
    const std::size_t at = text.find(spelling);
    if (at == std::string_view::npos) continue;
    std::string_view values = trim(text.substr(at + spelling.size()));
    if (spelling.front() == ' ') {
      if (!values.starts_with('(') || !values.ends_with(')')) {
        throw bad_request("unable to parse requirement: expected values in parentheses");
      }
      values = values.substr(1, values.size() - 2);
    }
    return expression(text.substr(0, at), operation, values);
  }
  return text.starts_with('!') ? expression(text.substr(1), "DoesNotExist", "")
                               : expression(text, "Exists", "");
}

/// `value` is null for a label that is not set.
bool holds(const Value& expression, const Value& value) {
  const std::string& operation = expression["operator"].text();
  if (operation == "Exists" || operation == "DoesNotExist") {
    return value.is_null() == (operation == "DoesNotExist");
  }
  const bool is_listed = std::ranges::count(expression["values"].items(), value) > 0;
  return is_listed == (operation == "In");
}

bool is_selectable(const Kind& kind, const std::string& field) {
  return is_one_of(field, {"metadata.name", "metadata.namespace"}) ||
         is_one_of(kind.name + " " + field,
                   {"Pod spec.nodeName", "Pod status.phase", "Node spec.unschedulable",
                    "Secret type", "Namespace status.phase", "Event involvedObject.name",
                    "Event involvedObject.kind", "Event involvedObject.namespace",
                    "Event involvedObject.uid", "Event reason", "Event type"});
}

}  // namespace

Value parse_label_selector(std::string_view text) {
  Value selector = Value::map();
  for (const std::string& part : requirements_of(text)) {
    selector.at("matchExpressions").push(parse_requirement(trim(part)));
  }
  return selector;
}

Value parse_field_selector(const Kind& kind, std::string_view text) {
  Value selector = parse_label_selector(text);
  for (const Value& requirement : selector["matchExpressions"].items()) {
    const std::string& field = requirement["key"].text();
    if (!is_selectable(kind, field)) throw bad_request("field label not supported: " + field);
  }
  return selector;
}

bool matches_labels(const Value& selector, const Value& object) {
  const Value& labels = object["metadata"]["labels"];
  return !selector.is_null() &&
         std::ranges::all_of(selector["matchLabels"].entries(),
                             [&](const auto& label) { return labels[label.key] == label.value; }) &&
         std::ranges::all_of(selector["matchExpressions"].items(), [&](const Value& requirement) {
           return holds(requirement, labels[requirement["key"].text()]);
         });
}

bool matches_fields(const Value& selector, const Value& object) {
  return std::ranges::all_of(selector["matchExpressions"].items(), [&](const Value& requirement) {
    const std::string& path = requirement["key"].text();
    const Value* field = &object;
    for (const std::string& key : split(path, '.')) field = &(*field)[key];
    const bool is_unset_flag = field->is_null() && path == "spec.unschedulable";
    return holds(requirement, is_unset_flag ? "false" : field->text());
  });
}

}  // namespace slipway::lab::kube::fake
