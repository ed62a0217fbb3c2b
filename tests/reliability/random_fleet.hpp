#pragma once

// Random fleets with one cluster "a", and what a user might do to their file.

#include <ostream>
#include <string>

#include "base/value.hpp"
#include "tests/reliability/dice.hpp"
#include "tests/reliability/operations.hpp"

namespace slipway::test {

struct FleetKind {
  std::string distribution;
  /// Or "none".
  std::string engine;

  friend std::ostream& operator<<(std::ostream& out, const FleetKind& it) {
    return out << it.distribution << "_" << it.engine;
  }
};

/// As an operation that changes nothing. The component `operator` brings the CRD of `Database`, and
/// `shop` has the Deployment `web` and the claim `uploads`.
Operation random_fleet(const FleetKind& kind, Dice& dice);

struct Edit {
  /// For the story.
  std::string what;
  /// False for one that slipway rightly refuses to take back, such as an upgrade.
  bool can_be_undone = true;
};

/// Changes the fleet by an edit, a rename, a removal or a typo. The result need not be valid.
Edit edit_at_random(Value& fleet, Dice& dice);

}  // namespace slipway::test
