#include "tests/support/pve_schema/values.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <memory>
#include <mutex>

#include <pcre2.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "tests/support/pve_schema/named_formats.hpp"

namespace slipway::test {
namespace {

using Problems = std::vector<std::string>;

const pcre2_code* compiled(const std::string& pattern) {
  static std::mutex mutex;
  static std::map<std::string, std::shared_ptr<pcre2_code>> cache;
  const std::lock_guard lock(mutex);
  std::shared_ptr<pcre2_code>& code = cache[pattern];
  if (code) return code.get();
  // Perl reads {,n} as {0,n}; PCRE2 does only from 10.43.
  const std::string source = "\\A(?:" + replace_all(pattern, "{,", "{0,") + ")\\z";
  int error = 0;
  PCRE2_SIZE offset = 0;
  code.reset(pcre2_compile(reinterpret_cast<PCRE2_SPTR>(source.data()), source.size(), 0, &error,
                           &offset, nullptr),
             pcre2_code_free);
  if (!code) throw Error("PCRE2 cannot compile the pattern " + pattern);
  return code.get();
}

bool matches(const std::string& pattern, const std::string& text) {
  const std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> match(
      pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  return pcre2_match(compiled(pattern), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), 0,
                     0, match.get(), nullptr) >= 0;
}

const Value& find_property(const Value& properties, const std::string& key) {
  if (properties.contains(key) && !contains(key, "[")) return properties[key];
  const std::string family = key.substr(0, key.find_last_not_of("0123456789") + 1);
  const std::int64_t slot = parse_int(key.substr(family.size())).value_or(-1);
  const bool is_slot = key == family + std::to_string(slot) && slot < pve_slot_count(family);
  return properties[is_slot ? family + "[n]" : ""];
}

std::string default_key(const Value& format) {
  for (const auto& entry : format.entries()) {
    if (entry.value["default_key"].is_true()) return entry.key;
  }
  return {};
}

Problems check_property_string(const Value& format, const std::string& text) {
  if (contains(text, "\n")) return {": holds a newline"};
  PveArguments parts;
  for (const std::string& part : split(text, ',')) {
    if (trim(part).empty()) continue;
    const std::size_t equals = part.find('=');
    std::string key = equals == std::string::npos ? default_key(format) : part.substr(0, equals);
    std::string value = part.substr(equals + 1);
    if (key.empty() || value.empty()) return {": has a part that is not key=value"};
    if (const Value& rule = format[key]; rule.contains("alias")) {
      if (rule.contains("keyAlias")) parts[rule["keyAlias"].text()].push_back(key);
      key = rule["alias"].text();
    }
    if (format[key]["type"].text() == "boolean" && matches("(?i)on|off|yes|no|true|false", value)) {
      value = "1";
    }
    parts[key].push_back(value);
  }
  Problems problems = check_pve_arguments(format, parts);
  for (std::string& problem : problems) problem.insert(0, ".");
  return problems;
}

Problems check_format(const Value& format, const std::string& value) {
  if (format.is_map()) return check_property_string(format, value);
  const std::string& name = format.text();
  if (const Value& keys = pve_property_format(name); keys.is_map()) {
    return check_property_string(keys, value);
  }
  const bool is_list = name.ends_with("-list");
  const std::string item = pve_format_pattern(is_list ? name.substr(0, name.size() - 5) : name);
  if (item.empty() || matches(is_list ? "[,; ]*((" + item + ")([,; ]+|$))*" : item, value))
    return {};
  return {": is not a valid " + name};
}

/// Values never appear in a problem, since they may be secrets.
Problems check_value(const Value& rule, const std::string& value) {
  const std::string& type = rule["type"].text();
  if ((type == "boolean" && !matches("[01]", value)) ||
      (type == "integer" && !matches(R"([+-]?\d+)", value)) ||
      (type == "number" && !parse_real(value))) {
    return {": is not of type " + type};
  }
  const double number = parse_real(value).value_or(0);
  if (number < rule["minimum"].to_real().value_or(number)) {
    return {": is below the minimum " + rule["minimum"].text()};
  }
  if (number > rule["maximum"].to_real().value_or(number)) {
    return {": is above the maximum " + rule["maximum"].text()};
  }
  const std::int64_t length = std::ssize(value);
  if (length > rule["maxLength"].to_int().value_or(length)) return {": is too long"};
  if (length < rule["minLength"].to_int().value_or(length)) return {": is too short"};
  if (!rule["enum"].empty() && !is_one_of(value, rule["enum"].to_strings())) {
    return {": is not one of " + join(rule["enum"].to_strings(), ", ")};
  }
  if (rule.contains("pattern") && !matches(rule["pattern"].text(), value)) {
    return {": does not match " + rule["pattern"].text()};
  }
  return check_format(rule["format"], value);
}

}  // namespace

Problems check_pve_arguments(const Value& properties, const PveArguments& arguments,
                             bool allows_unknown) {
  Problems problems;
  for (const auto& [key, rule, mark] : properties.entries()) {
    if (rule["optional"].is_true() || rule.contains("alias") || arguments.contains(key)) continue;
    problems.push_back(key + ": is required");
  }
  for (const auto& [key, values] : arguments) {
    // `cdrom` is another name for ide2, whose format the schema spells out.
    const Value& rule = find_property(properties, key == "cdrom" ? "ide2" : key);
    if (rule.is_null()) {
      if (!allows_unknown) problems.push_back(key + ": is not a known key");
      continue;
    }
    const bool is_array = rule["type"].text() == "array";
    if (values.size() > 1 && !is_array) problems.push_back(key + ": is given more than once");
    if (rule.contains("requires") && !arguments.contains(rule["requires"].text())) {
      problems.push_back(key + ": needs " + rule["requires"].text());
    }
    for (const std::string& value : values) {
      for (const std::string& problem : check_value(is_array ? rule["items"] : rule, value)) {
        problems.push_back(key + problem);
      }
    }
  }
  return problems;
}

}  // namespace slipway::test
