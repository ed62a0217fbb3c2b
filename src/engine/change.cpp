#include "engine/change.hpp"

#include <algorithm>
#include <array>

namespace slipway::engine {

std::string_view name_of(Action action) {
  constexpr std::array<std::string_view, 4> names = {"create", "update", "replace", "delete"};
  return names.at(static_cast<std::size_t>(action));
}

std::string_view name_of(Disruption disruption) {
  constexpr std::array<std::string_view, 3> names = {"none", "restart", "data-loss"};
  return names.at(static_cast<std::size_t>(disruption));
}

void Diff::append(const Diff& other) {
  changes.insert(changes.end(), other.changes.begin(), other.changes.end());
  for (const std::string& warning : other.warnings) {
    if (std::ranges::find(warnings, warning) == warnings.end()) warnings.push_back(warning);
  }
  for (const Error& refusal : other.refusals) {
    const auto is_same = [&](const Error& e) {
      return std::string_view(e.what()) == refusal.what();
    };
    if (std::ranges::none_of(refusals, is_same)) refusals.push_back(refusal);
  }
}

void Diff::attempt(const std::function<void()>& check) {
  try {
    check();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::transient) throw;
    append({.refusals = {error}});
  }
}

Disruption Diff::disruption() const {
  Disruption most = Disruption::none;
  for (const Change& change : changes) most = std::max(most, change.disruption);
  return most;
}

}  // namespace slipway::engine
