#include "fleet/load/field.hpp"

#include <algorithm>
#include <stdexcept>

#include "base/text.hpp"

namespace slipway::fleet {
namespace {

/// No format accepts a control character, so no accepted value looks like this.
constexpr std::string_view rejected_text = "\x01rejected";

bool holds_rejected(const Value& value) {
  return is_rejected(value) || std::ranges::any_of(value.items(), holds_rejected) ||
         std::ranges::any_of(value.entries(), holds_rejected, &Value::Entry::value);
}

}  // namespace

Value rejected_value(Mark mark) {
  Value value(rejected_text);
  value.set_mark(mark);
  return value;
}

bool is_rejected(const Value& value) { return value.text() == rejected_text; }

std::string path_to(const std::string& path, std::string_view key) {
  return path.empty() ? std::string(key) : path + "." + std::string(key);
}

Field Field::child(std::string_view key, const Value& value, Mark mark) const {
  const Shape* shape = shape_->child(key);
  if (shape == nullptr) throw std::logic_error("the schema lacks " + path_to(path_, key));
  Field field(value, *shape, path_to(path_, key), mark);
  field.name_ = key;
  if (const Key* known = shape_->find(key)) field.fallback_ = known->fallback;
  return field;
}

Field Field::operator[](std::string_view key) const {
  // What lies under a refused map is unknown, not missing.
  if (rejected()) return child(key, *value_, mark_);
  const auto found = std::ranges::find(value_->entries(), key, &Value::Entry::key);
  return child(key, (*value_)[key], found != value_->entries().end() ? found->key_mark : mark_);
}

std::vector<Field> Field::entries() const {
  std::vector<Field> fields;
  for (const Value::Entry& entry : value_->entries()) {
    if (!entry.value.is_null()) fields.push_back(child(entry.key, entry.value, entry.key_mark));
  }
  return fields;
}

std::vector<Field> Field::items() const {
  std::vector<Field> fields;
  for (const Value& item : value_->items()) {
    if (!is_rejected(item)) fields.emplace_back(item, *shape_->item, path_, item.mark());
  }
  return fields;
}

bool Field::sound() const { return !holds_rejected(*value_); }

std::optional<int> Field::integer() const {
  const auto number = parse_int(text());
  return number ? std::optional(static_cast<int>(*number)) : std::nullopt;
}

std::vector<std::string> Field::texts() const {
  std::vector<std::string> all;
  for (const Field& item : items()) {
    if (!is_one_of(item.text(), all)) all.push_back(item.text());
  }
  return all;
}

Marks Field::marks() const {
  Marks marks{mark_};
  for (const Value::Entry& entry : value_->entries()) {
    if (!entry.value.is_null()) marks.keys[entry.key] = entry.key_mark;
  }
  return marks;
}

}  // namespace slipway::fleet
