#pragma once

// Structs to Value and back, from one list of keys for both directions:
//
//   template <>
//   void Fields::list(Nic& nic) {
//     required("slot", nic.slot);
//     if_set("address", nic.address);
//   }
//
// A list comes before its first use. Keys are written in its order, and are spelt out so that a
// member can be renamed without changing what is stored.

#include <concepts>
#include <functional>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "base/enum_words.hpp"
#include "base/error.hpp"
#include "base/secret.hpp"
#include "base/value.hpp"

namespace slipway {

template <typename T>
Value serialise(const T& item);
/// Throws Error, quoting no value.
template <typename T>
void deserialise(const Value& value, T& item);

/// One map, which is being either written or read.
class Fields {
 public:
  Fields(Value* written, const Value* read) : written_(written), read_(read) {}

  template <typename Struct>
  void list(Struct& item);

  /// Always written. Where a record lacks it, the member stays as it is.
  template <typename T>
  void always(const char* key, T& member) {
    if (written_ != nullptr) {
      written_->set(key, serialise(member));
    } else if (!(*read_)[key].is_null()) {
      deserialise((*read_)[key], member);
    }
  }

  /// The same, but a record that lacks it is refused.
  template <typename T>
  void required(const char* key, T& member) {
    if (read_ != nullptr && (*read_)[key].is_null()) {
      throw Error(std::string("a stored record lacks its \"") + key + "\"");
    }
    always(key, member);
  }

  /// Not written when empty or false.
  template <typename T>
  void if_set(const char* key, T& member) {
    if (read_ != nullptr || serialise(member) != serialise(T())) always(key, member);
  }

  /// A list that is stored as a map by its items' names, unless it is empty.
  template <typename T, typename Name>
  void by_name(const char* key, std::vector<T>& items, Name name) {
    if (written_ != nullptr) {
      for (T& item : items) written_->at(key).set(std::invoke(name, item), serialise(item));
      return;
    }
    for (const Value::Entry& entry : (*read_)[key].entries()) {
      deserialise(entry.value, items.emplace_back());
      std::invoke(name, items.back()) = entry.key;
    }
  }

  /// The map under a key. It is valid until this one is given another key.
  Fields inside(const char* key) {
    return written_ != nullptr ? Fields(&written_->at(key), nullptr)
                               : Fields(nullptr, &(*read_)[key]);
  }

 private:
  Value* written_;
  const Value* read_;
};

template <typename T>
Value serialise(const T& item) {
  if constexpr (WordEnum<T>) {
    return to_string(item);
  } else if constexpr (std::integral<T> || std::same_as<T, std::string> || std::same_as<T, Value>) {
    return item;
  } else if constexpr (std::same_as<T, Secret>) {
    return item.reveal();
  } else if constexpr (std::same_as<T, Time>) {
    return format_time(item);
  } else if constexpr (requires { T::parse(item.str()); }) {
    return item.str();
  } else if constexpr (requires { item.has_value(); }) {
    return item ? serialise(*item) : Value();
  } else if constexpr (requires { typename T::mapped_type; }) {
    Value map = Value::map();
    for (const auto& [key, each] : item) map.set(serialise(key).text(), serialise(each));
    return map;
  } else if constexpr (requires { item.begin(); }) {
    Value list = Value::list();
    for (const auto& each : item) list.push(serialise(each));
    return list;
  } else {
    Value map = Value::map();
    T copy = item;
    Fields(&map, nullptr).list(copy);
    return map;
  }
}

template <typename T>
T deserialised(const Value& value) {
  T item{};
  deserialise(value, item);
  return item;
}

template <typename T>
void deserialise(const Value& value, T& item) {
  [[maybe_unused]] const auto known = [](const auto& parsed) {
    if (!parsed) throw Error("a stored record holds a word, address or time that is not one");
    return *parsed;
  };
  if constexpr (WordEnum<T>) {
    item = known(from_word<T>(value.text()));
  } else if constexpr (std::same_as<T, Value>) {
    item = value;
  } else if constexpr (std::same_as<T, bool>) {
    item = value.is_true();
  } else if constexpr (std::integral<T>) {
    item = static_cast<T>(value.as_int());
  } else if constexpr (std::same_as<T, std::string> || std::same_as<T, Secret>) {
    item = T(value.as_text());
  } else if constexpr (std::same_as<T, Time>) {
    item = known(parse_time(value.text()));
  } else if constexpr (requires { T::parse(item.str()); }) {
    item = known(T::parse(value.text()));
  } else if constexpr (requires { item.has_value(); }) {
    item = deserialised<typename T::value_type>(value);
  } else if constexpr (requires { typename T::mapped_type; }) {
    for (const Value::Entry& entry : value.entries())
      deserialise(entry.value, item[deserialised<typename T::key_type>(entry.key)]);
  } else if constexpr (requires { item.begin(); }) {
    for (const Value& each : value.items())
      item.insert(item.end(), deserialised<typename T::value_type>(each));
  } else {
    Fields(nullptr, &value).list(item);
  }
}

/// Changes the struct that a stored map holds. Only keys whose value changes are touched, so the
/// map's other keys, and its order, stay.
template <typename T>
void rewrite(Value& stored, const std::function<void(T&)>& change) {
  T item = deserialised<T>(stored);
  const Value before = serialise(item);
  change(item);
  const Value after = serialise(item);
  for (const Value::Entry& entry : before.entries()) {
    if (!after.contains(entry.key)) stored.erase(entry.key);
  }
  for (const Value::Entry& entry : after.entries()) {
    if (entry.value != before[entry.key]) stored.set(entry.key, entry.value);
  }
}

}  // namespace slipway
