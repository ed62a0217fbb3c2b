#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/enum_words.hpp"
#include "base/size.hpp"
#include "base/value.hpp"
#include "fleet/load/shape.hpp"
#include "fleet/model/source.hpp"

namespace slipway::fleet {

/// Stands where checking refused a value, so that one mistake does not cause further errors.
Value rejected_value(Mark mark);
bool is_rejected(const Value& value);

/// A place in a checked tree, which must outlive it. Whatever is present there fits its shape, so
/// reading cannot fail; whatever is not reads as the key's default.
class Field {
 public:
  Field(const Value& value, const Shape& shape, std::string path, Mark mark)
      : value_(&value), shape_(&shape), path_(std::move(path)), mark_(mark) {}

  /// A record's key, which the schema must have.
  Field operator[](std::string_view key) const;
  /// A map's entries, without those that a null removed.
  [[nodiscard]] std::vector<Field> entries() const;
  /// A list's items, without refused ones.
  [[nodiscard]] std::vector<Field> items() const;

  /// Whether the file says something here, even something wrong.
  [[nodiscard]] bool written() const { return !value_->is_null(); }
  [[nodiscard]] bool rejected() const { return is_rejected(*value_); }
  [[nodiscard]] bool present() const { return written() && !rejected(); }
  /// Whether nothing at or under it was refused.
  [[nodiscard]] bool sound() const;

  [[nodiscard]] const std::string& text() const { return present() ? value_->text() : fallback_; }
  [[nodiscard]] std::string text_or(const std::string& other) const {
    return present() ? text() : other;
  }
  [[nodiscard]] std::optional<int> integer() const;
  [[nodiscard]] bool boolean() const { return text() == "true"; }
  [[nodiscard]] Bytes size() const { return parse_size(text()).value_or(0); }
  /// The enum's first value where there is no word, nor a default.
  template <WordEnum Enum>
  [[nodiscard]] Enum word() const {
    return from_word<Enum>(text()).value_or(Enum());
  }
  /// A list's texts, each once.
  [[nodiscard]] std::vector<std::string> texts() const;

  [[nodiscard]] const Value& value() const { return *value_; }
  [[nodiscard]] const Shape& shape() const { return *shape_; }
  /// The last key of the path.
  [[nodiscard]] const std::string& name() const { return name_; }
  /// As in "clusters.home.network".
  [[nodiscard]] const std::string& path() const { return path_; }
  /// Its key's place; when left out, that of the nearest map above.
  [[nodiscard]] Mark mark() const { return mark_; }
  [[nodiscard]] Marks marks() const;

 private:
  [[nodiscard]] Field child(std::string_view key, const Value& value, Mark mark) const;

  const Value* value_;
  const Shape* shape_;
  std::string path_;
  Mark mark_;
  std::string name_;
  std::string fallback_;
};

/// `path.key`, or the key alone at the top.
std::string path_to(const std::string& path, std::string_view key);

}  // namespace slipway::fleet
