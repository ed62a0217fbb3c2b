#pragma once

#include <map>
#include <string>
#include <string_view>

namespace slipway::proxmox {

/// Proxmox's `[value,]key=value,...`. The format has no escapes, so a value that would change the
/// structure is refused.
class PropertyString {
 public:
  PropertyString() = default;
  /// A part with no key, and one under `default_key`, both become the head.
  static PropertyString parse(std::string_view text, std::string_view default_key = {});

  [[nodiscard]] const std::string& head() const { return head_; }
  PropertyString& set_head(const std::string& value);
  /// "" when missing.
  [[nodiscard]] std::string get(const std::string& key) const;
  PropertyString& set(const std::string& key, const std::string& value);
  void erase(const std::string& key) { values_.erase(key); }
  [[nodiscard]] const std::map<std::string, std::string>& values() const { return values_; }
  [[nodiscard]] std::string str() const;

 private:
  std::string default_key_;
  std::string head_;
  std::map<std::string, std::string> values_;
};

/// Whether Proxmox reads the two alike: it takes on, yes and true for 1, and their opposites for 0.
bool same_value(std::string_view a, std::string_view b);

}  // namespace slipway::proxmox
