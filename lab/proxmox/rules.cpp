#include "lab/proxmox/rules.hpp"

#include <mutex>

#include <regex.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace slipway::lab::proxmox {
namespace {

/// Removes `mark` and all after it from the text, and returns what followed the mark.
std::string cut_from(std::string& text, char mark) {
  const std::size_t position = text.find(mark);
  if (position == std::string::npos) return {};
  std::string rest = text.substr(position + 1);
  text.resize(position);
  return rest;
}

Rule parse_rule(std::string text) {
  Rule rule;
  if (text.starts_with('@')) {
    rule.alias = text.substr(1);
    rule.key_alias = cut_from(rule.alias, '@');
    return rule;
  }
  rule.pattern = cut_from(text, '~');
  rule.needs = cut_from(text, '^');
  rule.format = cut_from(text, '#');
  rule.choices = split(replace_all(cut_from(text, '('), ")", ""), '|');
  if (const std::string range = replace_all(cut_from(text, '['), "]", ""); !range.empty()) {
    rule.minimum = parse_int(range.substr(0, range.find("..")));
    rule.maximum = parse_int(range.substr(range.find("..") + 2));
  }
  rule.is_default_key = contains(text, "*");
  rule.is_required = contains(text, "!");
  rule.type = text.substr(text.find_first_not_of("*!"));
  return rule;
}

std::string number_problem(const Rule& rule, const std::string& value) {
  const bool is_integer = rule.type == "int";
  if (!matches(is_integer ? "[+-]?[0-9]+" : R"([+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?)",
               value)) {
    return std::string("type check ('") + (is_integer ? "integer" : "number") +
           "') failed - got '" + value + "'";
  }
  const double number = parse_real(value.substr(value.starts_with('+') ? 1 : 0)).value_or(0);
  if (const std::string why = rule.format.empty() ? "" : format_problem(rule.format, value);
      !why.empty())
    return "invalid format - " + why + "\n";
  if (rule.minimum && number < static_cast<double>(*rule.minimum)) {
    return "value must have a minimum value of " + std::to_string(*rule.minimum);
  }
  if (rule.maximum && number > static_cast<double>(*rule.maximum)) {
    return "value must have a maximum value of " + std::to_string(*rule.maximum);
  }
  return {};
}

std::string properties_problem(const Rules& rules, const std::string& key,
                               const std::string& value) {
  try {
    std::string lines;
    for (const auto& [name, problem] : check_settings(rules, read_properties(rules, value))) {
      lines += key + "." + name + ": " + problem + "\n";
    }
    return lines.empty() ? "" : "format error\n" + lines;
  } catch (const ApiError& error) {
    return std::string(error.what()) + "\n";
  }
}

std::string value_problem(const Rule& rule, const std::string& key, const std::string& value) {
  if (value.find('\0') != std::string::npos && rule.type != "list" &&
      !rule.format.ends_with("-list")) {
    return "type check ('string') failed - got ARRAY";
  }
  if (rule.type == "int" || rule.type == "real") return number_problem(rule, value);
  if (rule.type == "bool" && value != "0" && value != "1") {
    return "type check ('boolean') failed - got '" + value + "'";
  }
  if (!rule.choices.empty() && !is_one_of(value, rule.choices)) {
    return "value '" + value + "' does not have a value in the enumeration '" +
           join(rule.choices, ", ") + "'";
  }
  if (rule.properties != nullptr) {
    const std::string why = properties_problem(*rule.properties, key, value);
    if (!why.empty()) return "invalid format - " + why;
  } else if (!rule.format.empty()) {
    const std::string why = format_problem(rule.format, value);
    if (!why.empty()) return "invalid format - " + why + "\n";
  }
  if (!rule.pattern.empty() && !matches(rule.pattern, value)) {
    return "value does not match the regex pattern";
  }
  if (rule.maximum && std::ssize(value) > *rule.maximum) {
    return "value may only be " + std::to_string(*rule.maximum) + " characters long";
  }
  if (rule.minimum && std::ssize(value) < *rule.minimum) {
    return "value must be at least " + std::to_string(*rule.minimum) + " characters long";
  }
  return {};
}

std::string spell_boolean(const std::string& value) {
  const std::string word = to_lower(value);
  if (is_one_of(word, {"on", "yes", "true"})) return "1";
  return is_one_of(word, {"off", "no", "false"}) ? "0" : value;
}

std::string default_key_of(const Rules& rules) {
  for (const auto& [name, rule] : rules) {
    if (rule.is_default_key) return name;
  }
  fail("value without key, but schema does not define a default key");
}

}  // namespace

Rules parse_rules(std::string_view words, int major) {
  Rules rules;
  for (std::string name : split(replace_all(words, "\n", " "), ' ')) {
    if (name.empty()) continue;
    if (name[1] == '/') {
      if (name[0] - '0' != major) continue;
      name.erase(0, 2);
    }
    Rule rule = parse_rule(cut_from(name, ':'));
    const std::int64_t slots = parse_int(cut_from(name, '%')).value_or(0);
    if (!rule.format.empty()) rule.properties = property_format(rule.format, major);
    if (slots == 0) rules[name] = rule;
    for (int slot = 0; slot < slots; ++slot) rules[name + std::to_string(slot)] = rule;
  }
  return rules;
}

const Rule* find_rule(const Rules& rules, const std::string& key) {
  const auto found = rules.find(key);
  return found == rules.end() ? nullptr : &found->second;
}

ApiError::Details check_settings(const Rules& rules, const Settings& settings) {
  ApiError::Details errors;
  for (const auto& [name, rule] : rules) {
    if (rule.is_required && !settings.contains(name)) {
      errors[name] = "property is missing and it is not optional";
    }
  }
  for (const auto& [key, value] : settings) {
    const Rule* rule = find_rule(rules, key);
    if (rule == nullptr) {
      errors[key] =
          "property is not defined in schema and the schema does not allow additional properties";
    } else if (std::string problem = value_problem(*rule, key, value); !problem.empty()) {
      errors[key] = std::move(problem);
    } else if (!rule->needs.empty() && !settings.contains(rule->needs)) {
      errors[rule->needs] = "missing property - '" + key + "' requires this property";
    }
  }
  return errors;
}

Settings read_properties(const Rules& rules, std::string_view text) {
  if (contains(text, "\n")) fail("illegal newline in property string");
  Settings properties;
  for (const std::string& part : split(text, ',')) {
    if (trim(part).empty()) continue;
    std::string key = part;
    std::string value = cut_from(key, '=');
    if (!contains(part, "=")) {
      value = part;
      key = default_key_of(rules);
    } else if (key.empty() || value.empty()) {
      fail("missing key in comma-separated list property");
    }
    const Rule* rule = find_rule(rules, key);
    if (rule != nullptr && !rule->alias.empty()) {
      if (!rule->key_alias.empty() && !properties.emplace(rule->key_alias, key).second) {
        fail("key alias '" + rule->key_alias + "' is already defined");
      }
      key = rule->alias;
      rule = find_rule(rules, key);
    }
    if (rule != nullptr && rule->type == "bool") value = spell_boolean(value);
    if (!properties.emplace(key, value).second) {
      fail("duplicate key in comma-separated list property: " + key);
    }
  }
  return properties;
}

std::string print_properties(const Settings& properties, const std::string& default_key) {
  std::vector<std::string> parts;
  if (properties.contains(default_key)) parts.push_back(properties.at(default_key));
  for (const auto& [key, value] : properties) {
    if (key != default_key) parts.push_back(key + "=" + value);
  }
  return join(parts, ",");
}

bool matches(const std::string& pattern, const std::string& text) {
  struct Compiled {
    regex_t regex{};
    explicit Compiled(const std::string& source) {
      if (regcomp(&regex, ("^(" + source + ")$").c_str(), REG_EXTENDED | REG_NOSUB) != 0) {
        throw Error("the simulator's pattern " + source + " does not compile");
      }
    }
    Compiled(const Compiled&) = delete;
    Compiled& operator=(const Compiled&) = delete;
    ~Compiled() { regfree(&regex); }
  };
  static std::mutex mutex;
  static std::map<std::string, Compiled> cache;
  const std::lock_guard lock(mutex);
  const Compiled& compiled = cache.try_emplace(pattern, pattern).first->second;
  return text.find('\0') == std::string::npos &&
         regexec(&compiled.regex, text.c_str(), 0, nullptr, 0) == 0;
}

std::vector<std::string> split_list(std::string_view text) {
  std::vector<std::string> items(1);
  for (const char c : text) {
    if (c != ',' && c != ';' && static_cast<unsigned char>(c) > ' ') {
      items.back() += c;
    } else if (!items.back().empty()) {
      items.emplace_back();
    }
  }
  if (items.back().empty()) items.pop_back();
  return items;
}

std::string key_family(const std::string& key) {
  return key.substr(0, key.find_last_not_of("0123456789") + 1);
}

std::string value_or(const Settings& settings, const std::string& key,
                     const std::string& fallback) {
  const auto found = settings.find(key);
  return found == settings.end() ? fallback : found->second;
}

std::int64_t number_or(const Settings& settings, const std::string& key, std::int64_t fallback) {
  return parse_int(value_or(settings, key)).value_or(fallback);
}

}  // namespace slipway::lab::proxmox
