#include "base/json.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <unordered_map>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "base/error.hpp"

namespace slipway {
namespace {

using Json = nlohmann::json;

bool has_repeated_key(const Value& map) {
  std::vector<std::string_view> keys;
  keys.reserve(map.size());
  for (const Value::Entry& entry : map.entries()) keys.emplace_back(entry.key);
  std::ranges::sort(keys);
  return std::ranges::adjacent_find(keys) != keys.end();
}

/// A repeated key's last value wins, as in Go and in browsers.
Value without_repeated_keys(Value map) {
  Value result;
  std::vector<Value::Entry>& entries = result.edit_entries();
  std::unordered_map<std::string, std::size_t> places;
  for (Value::Entry& entry : map.edit_entries()) {
    const auto [place, is_new] = places.emplace(entry.key, entries.size());
    if (is_new) entries.emplace_back();
    entries[place->second] = std::move(entry);
  }
  return result;
}

class TreeBuilder final : public nlohmann::json_sax<Json> {
 public:
  bool null() override { return add(nullptr); }
  bool boolean(bool flag) override { return add(flag); }
  bool number_integer(std::int64_t number) override { return add(number); }
  bool number_unsigned(std::uint64_t number) override {
    if (number <= std::numeric_limits<std::int64_t>::max()) return add(number);
    return number_float(static_cast<double>(number), std::to_string(number));
  }
  bool number_float(double number, const std::string& /*text*/) override { return add(number); }
  bool string(std::string& text) override { return add(std::move(text)); }
  bool binary(binary_t& /*bytes*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return open(Value::map()); }
  bool key(std::string& text) override {
    open_.back().edit_entries().push_back({std::move(text), Value()});
    return true;
  }
  bool end_object() override {
    Value& map = open_.back();
    if (has_repeated_key(map)) map = without_repeated_keys(std::move(map));
    return close();
  }
  bool start_array(std::size_t /*size*/) override { return open(Value::list()); }
  bool end_array() override { return close(); }
  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    throw Error(fmt::format("not valid JSON at byte {}", position));
  }

  Value take() { return std::move(root_); }

 private:
  static constexpr std::size_t max_depth = 256;
  /// A value of two bytes in the text takes a hundred in the tree.
  static constexpr std::size_t max_values = 2'000'000;

  bool add(Value value) {
    if (++values_ > max_values) throw Error(fmt::format("JSON has over {} values", max_values));
    if (open_.empty()) {
      root_ = std::move(value);
    } else if (open_.back().is_list()) {
      open_.back().push(std::move(value));
    } else {
      open_.back().edit_entries().back().value = std::move(value);
    }
    return true;
  }
  bool open(Value container) {
    if (open_.size() >= max_depth) {
      throw Error(fmt::format("JSON is nested more than {} levels deep", max_depth));
    }
    open_.push_back(std::move(container));
    return true;
  }
  bool close() {
    Value container = std::move(open_.back());
    open_.pop_back();
    return add(std::move(container));
  }

  Value root_;
  std::vector<Value> open_;
  std::size_t values_ = 0;
};

void write_string(std::string& out, const std::string& text) {
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (std::all_of(text.begin(), text.end(), is_plain)) {
    out.append(1, '"').append(text).append(1, '"');
  } else {
    out += Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
  }
}

void write_scalar(std::string& out, const Value& value) {
  if (value.is_string()) {
    write_string(out, value.text());
  } else if (value.type() == Value::Type::boolean) {
    out += value.is_true() ? "true" : "false";
  } else if (value.type() == Value::Type::integer) {
    out += std::to_string(value.as_int());
  } else if (const auto real = value.to_real(); real && std::isfinite(*real)) {
    out += Value(*real).text();
  } else {
    out += "null";
  }
}

/// A negative depth writes everything on one line.
void write(std::string& out, const Value& value, int depth) {
  if (!value.is_list() && !value.is_map()) return write_scalar(out, value);
  const bool pretty = depth >= 0;
  const auto new_line = [&](int level) {
    if (pretty) out.append(1, '\n').append(static_cast<std::size_t>(level) * 2, ' ');
  };
  out += value.is_list() ? '[' : '{';
  for (std::size_t i = 0; i < value.size(); ++i) {
    if (i > 0) out += ',';
    new_line(depth + 1);
    if (value.is_map()) {
      write_string(out, value.entries()[i].key);
      out += pretty ? ": " : ":";
    }
    write(out, value.is_map() ? value.entries()[i].value : value[i], pretty ? depth + 1 : depth);
  }
  if (!value.empty()) new_line(depth);
  out += value.is_list() ? ']' : '}';
}

}  // namespace

Value parse_json(std::string_view text) {
  // The library takes a NUL for the end of the text.
  if (const std::size_t at = text.find('\0'); at != std::string_view::npos) {
    throw Error(fmt::format("not valid JSON at byte {}", at + 1));
  }
  TreeBuilder builder;
  Json::sax_parse(text.begin(), text.end(), &builder);
  return builder.take();
}

Value try_parse_json(std::string_view text) {
  try {
    return parse_json(text);
  } catch (const Error&) {
    return {};
  }
}

std::string to_json(const Value& value) {
  std::string out;
  write(out, value, -1);
  return out;
}

std::string to_pretty_json(const Value& value) {
  std::string out;
  write(out, value, 0);
  return out + '\n';
}

}  // namespace slipway
