#pragma once

// Which of Proxmox's own options (8.4 and 9) a fleet may pass on.

#include <optional>
#include <string>

namespace slipway::fleet {

struct OptionRefusal {
  /// Follows the option's place in a sentence.
  std::string problem;
  std::string hint;
};

/// For a key of `vm`; nullopt when it may be passed on.
std::optional<OptionRefusal> refuse_vm_option(const std::string& key, const std::string& value);
/// For a key of a data disk's `options`.
std::optional<OptionRefusal> refuse_disk_option(const std::string& key, const std::string& value);

}  // namespace slipway::fleet
