#include "fleet/load/shape.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace slipway::fleet {

const Key* Shape::find(std::string_view name) const {
  const auto found = std::ranges::find(keys, name, &Key::name);
  return found != keys.end() ? &*found : nullptr;
}

const Shape* Shape::child(std::string_view name) const {
  const Key* key = find(name);
  return key != nullptr ? key->shape.get() : item.get();
}

std::vector<std::string> Shape::key_names() const { return mapped(keys, &Key::name); }

bool Shape::may_hold_secret() const {
  return sensitive || kind == Kind::secret || (item && item->may_hold_secret()) ||
         std::ranges::any_of(keys, [](const Key& key) { return key.shape->may_hold_secret(); });
}

}  // namespace slipway::fleet
