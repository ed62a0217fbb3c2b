#include "base/value_paths.hpp"

#include <utility>

namespace slipway {

const Value& value_at(const Value& document, std::string_view path) {
  const auto point = path.find('.');
  if (point == std::string_view::npos) return document[path];
  return value_at(document[path.substr(0, point)], path.substr(point + 1));
}

Value& place_at(Value& document, std::string_view path) {
  const auto point = path.find('.');
  if (point == std::string_view::npos) return document.at(path);
  return place_at(document.at(path.substr(0, point)), path.substr(point + 1));
}

Value take_at(Value& document, std::string_view path) {
  const auto point = path.find('.');
  const std::string_view key = path.substr(0, point);
  Value* inner = document.find(key);
  if (inner == nullptr) return {};
  Value taken = point == std::string_view::npos ? std::exchange(*inner, Value())
                                                : take_at(*inner, path.substr(point + 1));
  if (!inner->is_scalar() && inner->empty()) document.erase(key);
  return taken;
}

}  // namespace slipway
