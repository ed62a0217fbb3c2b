#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace slipway::vm {

/// The line in a VM's description that says how far its cluster's state had come, by which an older
/// copy of that state is known.
struct Stamp {
  std::string cluster_id;
  std::int64_t serial = 0;
  /// Random, since two copies of one state count alike.
  std::string run;

  static std::optional<Stamp> find_in(const std::string& description);
  /// The description with this in place of any earlier stamp.
  [[nodiscard]] std::string put_in(const std::string& description) const;
  /// Whether it is of a change that a state with `own` has not seen.
  [[nodiscard]] bool is_news_to(const Stamp& own) const;
};

}  // namespace slipway::vm
