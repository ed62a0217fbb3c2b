#include "clients/proxmox/property_string.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace slipway::proxmox {
namespace {

void require_none_of(std::string_view forbidden, const std::string& text) {
  if (text.find_first_of(forbidden) == std::string::npos) return;
  throw Error(fmt::format("\"{}\" cannot be part of a Proxmox option", printable(text)),
              "remove the comma, equals sign or line break");
}

std::string canonical(std::string_view value) {
  const std::string lower = to_lower(value);
  if (is_one_of(lower, {"on", "yes", "true"})) return "1";
  if (is_one_of(lower, {"off", "no", "false"})) return "0";
  return std::string(value);
}

}  // namespace

PropertyString PropertyString::parse(std::string_view text, std::string_view default_key) {
  PropertyString result;
  result.default_key_ = default_key;
  for (const std::string& part : split(text, ',')) {
    const std::size_t equals = part.find('=');
    if (equals == std::string::npos) {
      if (!part.empty()) result.head_ = part;
    } else if (equals > 0 && part.substr(0, equals) == default_key) {
      result.head_ = part.substr(equals + 1);
    } else {
      result.values_[part.substr(0, equals)] = part.substr(equals + 1);
    }
  }
  return result;
}

PropertyString& PropertyString::set_head(const std::string& value) {
  require_none_of(",=\r\n", value);
  head_ = value;
  return *this;
}

std::string PropertyString::get(const std::string& key) const {
  const auto found = values_.find(key);
  return found != values_.end() ? found->second : "";
}

PropertyString& PropertyString::set(const std::string& key, const std::string& value) {
  require_none_of(",=\r\n", key);
  require_none_of(",\r\n", value);
  values_[key] = value;
  return *this;
}

std::string PropertyString::str() const {
  // Without its key, a head such as local:iso/a=b.iso would be read as an option.
  std::string text = contains(head_, "=") ? default_key_ + "=" + head_ : head_;
  for (const auto& [key, value] : values_) text += (text.empty() ? "" : ",") + key + "=" + value;
  return text;
}

bool same_value(std::string_view a, std::string_view b) { return canonical(a) == canonical(b); }

}  // namespace slipway::proxmox
