// RFC 6902.

#include <fmt/core.h>

#include "base/text.hpp"
#include "nodeconfig/talos/patch.hpp"

namespace slipway::nodeconfig {
namespace {

/// Each `copy` can double the config, so a few dozen would fill the memory.
constexpr std::size_t max_values = 200'000;
constexpr std::size_t max_depth = 100;

using Pointer = std::vector<std::string>;

std::size_t count_values(const Value& value, std::size_t depth = 0) {
  if (depth > max_depth) return max_values;
  std::size_t count = 1;
  for (const Value& item : value.items()) count += count_values(item, depth + 1);
  for (const auto& entry : value.entries()) count += count_values(entry.value, depth + 1);
  return count;
}

/// As Go's library does, this counts a negative index from the end.
std::optional<std::size_t> to_index(const std::string& token, std::size_t size) {
  auto index = parse_int(token);
  if (!index) return std::nullopt;
  if (*index < 0) *index += static_cast<std::int64_t>(size);
  if (*index < 0 || *index >= static_cast<std::int64_t>(size)) return std::nullopt;
  return static_cast<std::size_t>(*index);
}

class Operation {
 public:
  Operation(Value& root, const Value& step, const fleet::Patch& patch)
      : root_(root), step_(step), patch_(patch) {}

  void run() const {
    const std::string& name = step_["op"].text();
    if (name == "add") {
      add(pointer("path"), value());
    } else if (name == "remove") {
      take(pointer("path"));
    } else if (name == "replace") {
      existing(pointer("path")) = value();
    } else if (name == "move") {
      add(pointer("path"), take(pointer("from")));
    } else if (name == "copy") {
      add(pointer("path"), existing(pointer("from")));
    } else if (name == "test") {
      if (existing(pointer("path")) == value()) return;
      refuse(fmt::format("the config has another value at {}", step_["path"].text()),
             "`slipway render --machine-configs DIR` shows the config, once this patch is out");
    } else {
      refuse("each item of a JSON patch needs an `op`",
             "use add, remove, replace, move, copy or test; a patch that is a map merges instead");
    }
    if (count_values(root_) >= max_values) {
      refuse("this makes the config too large or too deep", "copy less");
    }
  }

 private:
  [[noreturn]] void refuse(const std::string& problem, std::string hint) const {
    refuse_patch(patch_, step_.mark(), printable(problem), std::move(hint));
  }

  [[noreturn]] void missing(const Pointer& path, std::size_t length) const {
    const Pointer known(path.begin(), path.begin() + static_cast<std::ptrdiff_t>(length));
    refuse(fmt::format("the config has no /{}", join(known, "/")),
           "add it first, or write the patch as a map, which merges and makes what is missing");
  }

  [[nodiscard]] const Value& value() const {
    if (!step_.contains("value")) refuse("this operation has no `value`", "add one");
    return step_["value"];
  }

  [[nodiscard]] Pointer pointer(const char* key) const {
    const std::string& text = step_[key].text();
    if (!text.starts_with('/')) {
      refuse(fmt::format("`{}` must start with a slash", key), "write it as /machine/sysctls");
    }
    Pointer tokens = split(text, '/');
    tokens.erase(tokens.begin());
    for (auto& token : tokens) token = replace_all(replace_all(token, "~1", "/"), "~0", "~");
    return tokens;
  }

  /// The value that the first `length` tokens lead to.
  [[nodiscard]] Value& walk(const Pointer& path, std::size_t length) const {
    Value* current = &root_;
    for (std::size_t i = 0; i < length; ++i) {
      const auto index = to_index(path[i], current->items().size());
      current = index ? &current->edit_items()[*index] : current->find(path[i]);
      if (current == nullptr) missing(path, i + 1);
    }
    return *current;
  }

  [[nodiscard]] Value& existing(const Pointer& path) const { return walk(path, path.size()); }

  void add(const Pointer& path, Value item) const {
    Value& parent = walk(path, path.size() - 1);
    if (parent.is_map()) {
      parent.set(path.back(), std::move(item));
      return;
    }
    const auto index =
        path.back() == "-" ? parent.size() : to_index(path.back(), parent.size() + 1);
    if (!parent.is_list() || !index) missing(path, path.size());
    auto& items = parent.edit_items();
    items.insert(items.begin() + static_cast<std::ptrdiff_t>(*index), std::move(item));
  }

  Value take(const Pointer& path) const {
    Value taken = std::move(existing(path));
    Value& parent = walk(path, path.size() - 1);
    if (const auto index = to_index(path.back(), parent.items().size())) {
      auto& items = parent.edit_items();
      items.erase(items.begin() + static_cast<std::ptrdiff_t>(*index));
    } else {
      parent.erase(path.back());
    }
    return taken;
  }

  Value& root_;
  const Value& step_;
  const fleet::Patch& patch_;
};

}  // namespace

void apply_json_patch(Value& target, const Value& operations, const fleet::Patch& patch) {
  for (const Value& step : operations.items()) Operation(target, step, patch).run();
}

}  // namespace slipway::nodeconfig
