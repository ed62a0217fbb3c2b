#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/masking.hpp"
#include "base/value.hpp"

namespace slipway {

/// Safe to print: each value is one line, and "(secret)" where it may be one.
struct ValueChange {
  /// As in "controller.tolerations[0].key".
  std::string path;
  /// nullopt where the field is absent.
  std::optional<std::string> before;
  std::optional<std::string> after;

  /// `path: before -> after`.
  [[nodiscard]] std::string str() const;
};

/// Finds the fields in which two documents differ.
class ValueDiffer {
 public:
  /// Whether, at that path, scalars with the same text are the same.
  using GoesByText = std::function<bool(const std::string& path)>;

  explicit ValueDiffer(KnownSecrets known = {}, GoesByText goes_by_text = {})
      : known_(std::move(known)), goes_by_text_(std::move(goes_by_text)) {}

  /// Either may be null, for what is absent.
  void compare(const Value* before, const Value* after, const std::string& path = {},
               const Secrecy& secrecy = {});
  std::vector<ValueChange> take() { return std::move(changes_); }

 private:
  [[nodiscard]] bool is_same(const Value& one, const Value& other, const std::string& path) const;
  [[nodiscard]] std::optional<std::string> show(const Value* value, const Secrecy& secrecy) const;

  KnownSecrets known_;
  GoesByText goes_by_text_;
  std::vector<ValueChange> changes_;
};

}  // namespace slipway
