#pragma once

#include <compare>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace slipway::engine {

/// A thing, as plans and events show it.
struct Address {
  /// Empty for what the whole fleet shares.
  std::string cluster;
  std::string kind;
  std::string name;

  auto operator<=>(const Address&) const = default;
};

enum class Action { create, update, replace, remove };
/// From least to most.
enum class Disruption { none, restart, data_loss };

/// The words of the JSON output.
std::string_view name_of(Action action);
std::string_view name_of(Disruption disruption);

struct Change {
  Address address;
  Action action = Action::update;
  std::string reason;
  Disruption disruption = Disruption::none;
  /// A line for each field that changes, with secrets masked.
  std::vector<std::string> fields = {};
};

/// What stands between one resource, or a whole graph, and what is wanted.
struct Diff {
  std::vector<Change> changes = {};
  std::vector<std::string> warnings = {};
  /// Changes that must not be made. One is enough to stop an apply before it starts.
  std::vector<Error> refusals = {};

  void append(const Diff& other);
  /// An Error that it throws becomes a refusal, unless it is transient.
  void attempt(const std::function<void()>& check);
  [[nodiscard]] Disruption disruption() const;
};

}  // namespace slipway::engine
