#include "nodeconfig/seed/inputs.hpp"

#include <algorithm>

#include "base/digest.hpp"
#include "base/json.hpp"

namespace slipway::nodeconfig {
namespace {

/// The order of a map's keys means nothing.
Value with_sorted_keys(Value value) {
  if (value.is_list()) {
    for (Value& item : value.edit_items()) item = with_sorted_keys(item);
  } else if (value.is_map()) {
    std::ranges::sort(value.edit_entries(), {}, &Value::Entry::key);
    for (Value::Entry& entry : value.edit_entries()) entry.value = with_sorted_keys(entry.value);
  }
  return value;
}

}  // namespace

Value digests_of(Value inputs) {
  for (Value::Entry& input : inputs.edit_entries())
    input.value = sha256_hex(to_json(with_sorted_keys(input.value))).substr(0, 16);
  return inputs;
}

std::vector<std::string> changed_inputs(const Value& recorded, const Value& present) {
  std::vector<std::string> keys;
  for (const Value::Entry& input : recorded.entries()) {
    if (present.contains(input.key) && present[input.key] != input.value) keys.push_back(input.key);
  }
  return keys;
}

}  // namespace slipway::nodeconfig
