#include "base/value.hpp"

#include <algorithm>
#include <cmath>
#include <ostream>
#include <utility>

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/text.hpp"

namespace slipway {
namespace {

const Value& null_value() {
  static const Value null;
  return null;
}

[[noreturn]] void throw_mismatch(std::string_view wanted, const Value& found) {
  throw Error(fmt::format("expected {}, found {}", wanted, found.type_name()));
}

std::string spell_real(double number) {
  if (std::isnan(number)) return ".nan";
  if (std::isinf(number)) return number < 0 ? "-.inf" : ".inf";
  std::string text = fmt::format("{}", number);
  // YAML 1.1 reads a real only if it has a point.
  if (!contains(text, ".")) text.insert(std::min(text.find('e'), text.size()), ".0");
  return text;
}

}  // namespace

Value::Value() = default;
Value::Value(std::nullptr_t) {}
Value::Value(std::string text) : type_(Type::string), text_(std::move(text)) {}
Value::Value(std::string_view text) : Value(std::string(text)) {}
Value::Value(const char* text) : Value(std::string(text)) {}
Value::Value(double number) : type_(Type::real), real_(number), text_(spell_real(number)) {}
Value::Value(Type type, std::int64_t integer) : type_(type), integer_(integer) {
  text_ = type == Type::boolean ? fmt::format("{}", integer != 0) : std::to_string(integer);
}
Value::Value(const Value& other) = default;
Value::Value(Value&& other) noexcept = default;
Value::~Value() = default;

// By value, so that `tree = tree["child"]` is safe.
Value& Value::operator=(Value other) noexcept {
  type_ = other.type_;
  is_written_ = other.is_written_;
  mark_ = other.mark_;
  integer_ = other.integer_;
  real_ = other.real_;
  text_.swap(other.text_);
  items_.swap(other.items_);
  entries_.swap(other.entries_);
  return *this;
}

Value Value::written_null() {
  Value value;
  value.is_written_ = true;
  return value;
}

Value Value::list() { return list({}); }

Value Value::list(std::initializer_list<Value> items) {
  Value result;
  result.edit_items() = items;
  return result;
}

Value Value::strings(const std::vector<std::string>& items) {
  Value result;
  result.edit_items().assign(items.begin(), items.end());
  return result;
}

Value Value::map() { return map({}); }

Value Value::map(std::initializer_list<Entry> entries) {
  Value result;
  result.edit_entries() = entries;
  return result;
}

std::string_view Value::type_name() const {
  switch (type_) {
    case Type::null:
      return "nothing";
    case Type::boolean:
      return "true or false";
    case Type::integer:
    case Type::real:
      return "a number";
    case Type::string:
      return "text";
    case Type::list:
      return "a list";
    case Type::map:
      break;
  }
  return "a map";
}

std::optional<std::int64_t> Value::to_int() const {
  if (type_ == Type::integer) return integer_;
  if (type_ == Type::string) return parse_int(text_);
  constexpr double exact_limit = 0x1p53;
  if (type_ == Type::real && std::abs(real_) <= exact_limit && real_ == std::trunc(real_)) {
    return static_cast<std::int64_t>(real_);
  }
  return std::nullopt;
}

std::optional<double> Value::to_real() const {
  if (type_ == Type::real) return real_;
  if (type_ == Type::integer) return static_cast<double>(integer_);
  return type_ == Type::string ? parse_real(text_) : std::nullopt;
}

std::optional<bool> Value::to_bool() const {
  if (type_ == Type::boolean) return integer_ != 0;
  if (text_ == "1" || text_ == "true") return true;
  if (text_ == "0" || text_ == "false") return false;
  return std::nullopt;
}

std::vector<std::string> Value::to_strings() const { return mapped(items_, &Value::text_); }

const std::string& Value::as_text() const {
  if (!is_scalar()) throw_mismatch("text", *this);
  return text_;
}

std::int64_t Value::as_int() const {
  if (const auto number = to_int()) return *number;
  throw_mismatch("a whole number", *this);
}

std::size_t Value::size() const { return items_.size() + entries_.size(); }

const Value& Value::operator[](std::string_view key) const {
  const Value* found = find(key);
  return found != nullptr ? *found : null_value();
}

const Value& Value::operator[](std::size_t index) const {
  return index < items_.size() ? items_[index] : null_value();
}

const Value* Value::find(std::string_view key) const {
  for (const Entry& entry : entries_) {
    if (entry.key == key) return &entry.value;
  }
  return nullptr;
}

Value* Value::find(std::string_view key) {
  return const_cast<Value*>(std::as_const(*this).find(key));
}

std::vector<Value>& Value::edit_items() {
  if (is_null()) type_ = Type::list;
  if (!is_list()) throw_mismatch("a list", *this);
  return items_;
}

std::vector<Value::Entry>& Value::edit_entries() {
  if (is_null()) type_ = Type::map;
  if (!is_map()) throw_mismatch("a map", *this);
  return entries_;
}

void Value::push(Value item) { edit_items().push_back(std::move(item)); }

Value& Value::set(std::string_view key, Value value) {
  at(key) = std::move(value);
  return *this;
}

Value& Value::at(std::string_view key) {
  if (Value* found = find(key)) return *found;
  edit_entries().push_back({std::string(key), Value()});
  return entries_.back().value;
}

bool Value::erase(std::string_view key) {
  return std::erase_if(entries_, [&](const Entry& entry) { return entry.key == key; }) > 0;
}

void Value::set_spelling(std::string text) { text_ = std::move(text); }

bool Value::operator==(const Value& other) const {
  if (type_ != other.type_ || size() != other.size()) return false;
  if (is_string()) return text_ == other.text_;
  if (is_list()) return items_ == other.items_;
  if (type_ == Type::real) {
    return real_ == other.real_ || (std::isnan(real_) && std::isnan(other.real_));
  }
  return integer_ == other.integer_ && std::ranges::all_of(entries_, [&](const Entry& entry) {
           const Value* theirs = other.find(entry.key);
           return theirs != nullptr && *theirs == entry.value;
         });
}

std::ostream& operator<<(std::ostream& out, const Value& value) { return out << to_json(value); }

}  // namespace slipway
