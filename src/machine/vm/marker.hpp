#pragma once

#include <optional>
#include <string>

#include "machine/vm/record.hpp"

namespace slipway::vm {

struct Owner {
  std::string fleet;
  std::string cluster;
  /// Random, since names repeat.
  std::string cluster_id;

  bool operator==(const Owner&) const = default;
};

/// The line in a VM's description that says whose it is. A clone inherits it, which the VMID in it
/// gives away.
struct Marker {
  Owner owner;
  std::string node;
  int vmid = 0;
  std::string nonce;

  static Marker of(const Owner& owner, const VmRecord& record);
  static std::optional<Marker> find_in(const std::string& description);
  [[nodiscard]] std::string line() const;
  /// The line, with a note for whoever reads it in Proxmox.
  [[nodiscard]] std::string description() const;
  bool operator==(const Marker&) const = default;
};

/// The tag on every VM that slipway makes. Only a hint where to look for markers.
inline constexpr const char* slipway_tag = "slipway";

}  // namespace slipway::vm
