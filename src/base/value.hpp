#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace slipway {

/// A place in a text file. Both count from 1; 0 means that the value came from no file.
struct Mark {
  int line = 0;
  int column = 0;
};

/// The one tree for YAML and JSON. Maps keep their order; equality ignores it, and marks.
///
/// Reading is forgiving, so `reply["data"]["name"].text()` is "" when anything on the way is
/// missing. The as_* accessors throw instead, for values that must be there.
class Value {
 public:
  enum class Type { null, boolean, integer, real, string, list, map };
  struct Entry;

  Value();
  Value(std::nullptr_t);
  Value(std::string text);
  Value(std::string_view text);
  Value(const char* text);
  Value(double number);
  template <std::integral Integer>
  Value(Integer number)
      : Value(std::same_as<Integer, bool> ? Type::boolean : Type::integer,
              static_cast<std::int64_t>(number)) {}
  Value(const Value& other);
  Value(Value&& other) noexcept;
  Value& operator=(Value other) noexcept;
  ~Value();

  /// A null that YAML spelt out, as against a key with nothing after it.
  static Value written_null();
  static Value list();
  static Value list(std::initializer_list<Value> items);
  static Value strings(const std::vector<std::string>& items);
  static Value map();
  static Value map(std::initializer_list<Entry> entries);
  /// The value, or null.
  template <typename T>
  static Value maybe(const std::optional<T>& value) {
    return value ? Value(*value) : Value();
  }

  [[nodiscard]] Type type() const { return type_; }
  [[nodiscard]] bool is_null() const { return type_ == Type::null; }
  [[nodiscard]] bool is_written_null() const { return is_null() && is_written_; }
  [[nodiscard]] bool is_string() const { return type_ == Type::string; }
  [[nodiscard]] bool is_list() const { return type_ == Type::list; }
  [[nodiscard]] bool is_map() const { return type_ == Type::map; }
  [[nodiscard]] bool is_scalar() const { return !is_null() && !is_list() && !is_map(); }
  /// "a list", "text" and so on, for messages.
  [[nodiscard]] std::string_view type_name() const;

  /// A scalar as it was written, so the number 1.10 stays "1.10"; "" for anything else.
  [[nodiscard]] const std::string& text() const { return text_; }
  /// Also reads "12", since people quote numbers and servers send either.
  [[nodiscard]] std::optional<std::int64_t> to_int() const;
  [[nodiscard]] std::optional<double> to_real() const;
  /// Also reads 0, 1, "0", "1", "true" and "false".
  [[nodiscard]] std::optional<bool> to_bool() const;
  [[nodiscard]] bool is_true() const { return to_bool().value_or(false); }
  /// The text of each item of a list.
  [[nodiscard]] std::vector<std::string> to_strings() const;
  [[nodiscard]] const std::string& as_text() const;
  [[nodiscard]] std::int64_t as_int() const;

  /// Empty unless this is a list.
  [[nodiscard]] const std::vector<Value>& items() const { return items_; }
  /// Empty unless this is a map.
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  /// Items or entries.
  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] bool empty() const { return size() == 0; }
  /// Null when missing. Never inserts.
  const Value& operator[](std::string_view key) const;
  const Value& operator[](std::size_t index) const;
  [[nodiscard]] const Value* find(std::string_view key) const;
  [[nodiscard]] Value* find(std::string_view key);
  [[nodiscard]] bool contains(std::string_view key) const { return find(key) != nullptr; }

  // These turn a null into the list or map that they need, and throw on any other type.
  std::vector<Value>& edit_items();
  std::vector<Entry>& edit_entries();
  void push(Value item);
  /// Returns *this, for chaining.
  Value& set(std::string_view key, Value value);
  /// The value under the key, inserted as null if missing: `doc.at("a").at("b").set("c", 1)`.
  Value& at(std::string_view key);
  bool erase(std::string_view key);

  [[nodiscard]] Mark mark() const { return mark_; }
  void set_mark(Mark mark) { mark_ = mark; }
  /// Keeps a number's or boolean's spelling, for text().
  void set_spelling(std::string text);

  bool operator==(const Value& other) const;

 private:
  Value(Type type, std::int64_t integer);

  Type type_ = Type::null;
  bool is_written_ = false;
  Mark mark_;
  std::int64_t integer_ = 0;
  double real_ = 0;
  std::string text_;
  std::vector<Value> items_;
  std::vector<Entry> entries_;
};

struct Value::Entry {
  std::string key;
  Value value;
  Mark key_mark = {};
};

/// Writes compact JSON.
std::ostream& operator<<(std::ostream& out, const Value& value);

}  // namespace slipway
