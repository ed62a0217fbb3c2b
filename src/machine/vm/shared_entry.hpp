#pragma once

#include <functional>
#include <set>
#include <string>

#include "engine/outcome.hpp"
#include "state/repository.hpp"

namespace slipway::vm {

/// An image or a template's copy in the shared document, and the clusters that this run adds to its
/// users or takes from them.
struct SharedEntry {
  static constexpr const char* images = "images";
  static constexpr const char* templates = "templates";

  state::Repository& repository;
  const char* section;
  std::string key;
  std::set<std::string> clusters = {};

  /// Null if there is none.
  [[nodiscard]] Value read() const {
    return repository.read(state::shared_document).data[section][key];
  }
  /// Stores them as its users, with the change. Returns the entry.
  Value join(const std::function<void(Value&)>& change);
  [[nodiscard]] std::vector<std::string> other_users(const Value& entry) const;
  /// Once the thing itself is gone, or stays. The entry goes too if it `was_seen_unused`, unless
  /// the thing is out of reach, which the warning then says.
  engine::Outcome leave(bool was_seen_unused, const std::vector<std::string>& warnings);
};

}  // namespace slipway::vm
