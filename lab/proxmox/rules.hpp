#pragma once

// What a call or a property string accepts, written as words of the form
//
//   [8/|9/]name[%slots]:[*][!]type[[min..max]][(a|b)][#format][^needs][~pattern]
//
// `8/` limits a word to one major version, `%4` stands for name0 to name3, `*` marks the default
// key and `!` a required one. The type is text, int, real, bool or list; for text the range is its
// length. The pattern is a POSIX extended one. `name:@other` is an alias, and `name:@other@key`
// also stores its own name under `key`.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lab/proxmox/api_error.hpp"

namespace slipway::lab::proxmox {

/// Parameters, a VM's config, or the parts of a property string.
using Settings = std::map<std::string, std::string>;

struct Rule;
using Rules = std::map<std::string, Rule>;

struct Rule {
  std::string type;
  bool is_required = false;
  bool is_default_key = false;
  std::optional<std::int64_t> minimum;
  std::optional<std::int64_t> maximum;
  std::vector<std::string> choices;
  std::string format;
  std::string needs;
  std::string pattern;
  std::string alias;
  std::string key_alias;
  /// Set when the value is a property string.
  const Rules* properties = nullptr;
};

Rules parse_rules(std::string_view words, int major);
/// Null for an unknown key.
const Rule* find_rule(const Rules& rules, const std::string& key);
/// What is wrong, by key.
ApiError::Details check_settings(const Rules& rules, const Settings& settings);

/// Resolves aliases and the default key, and spells booleans as 0 or 1. Throws ApiError for bad
/// syntax, but does not check the values.
Settings read_properties(const Rules& rules, std::string_view text);
/// The default key's value first, then the other keys in order.
std::string print_properties(const Settings& properties, const std::string& default_key);

/// Why the value is not of the named format, or "".
std::string format_problem(const std::string& format, const std::string& value);
/// The keys of the property string of that name, or null if it is a plain format.
const Rules* property_format(const std::string& format, int major);
/// The words for every key of a VM's config.
std::string config_words();
const Rules& config_rules(int major);

/// The whole text must match.
bool matches(const std::string& pattern, const std::string& text);
/// Splits on commas, semicolons and white space.
std::vector<std::string> split_list(std::string_view text);
/// The key without its slot number.
std::string key_family(const std::string& key);
std::string value_or(const Settings& settings, const std::string& key,
                     const std::string& fallback = {});
std::int64_t number_or(const Settings& settings, const std::string& key, std::int64_t fallback);

}  // namespace slipway::lab::proxmox
