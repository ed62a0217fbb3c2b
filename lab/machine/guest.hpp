#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/ipv4.hpp"
#include "lab/machine/hardware.hpp"

namespace slipway::lab {

/// Instant, or with the durations that real tasks and boots take.
enum class Pace { instant, real };

struct GuestInterface {
  std::string name;
  std::string mac;
  std::vector<Cidr> addresses;
};

struct GuestCommandResult {
  int exit_code = 0;
  std::string output = {};
  std::string errors = {};
};

/// What runs inside a VM, from power on. Destroying it pulls the plug.
class Guest {
 public:
  virtual ~Guest() = default;
  /// Catches up with the clock.
  virtual void tick() = 0;
  /// A disk, NIC or CD was hot-plugged, or the VM moved to another host while running.
  virtual void hardware_changed(const Hardware& hardware) = 0;
  /// The power button, which a hung guest ignores.
  virtual void request_shutdown() = 0;
  [[nodiscard]] virtual bool has_powered_off() const = 0;
  /// Only a kernel that works gives up a PCI device, such as a NIC.
  [[nodiscard]] virtual bool releases_devices() const { return true; }
  /// nullopt while no guest agent answers.
  [[nodiscard]] virtual std::optional<std::vector<GuestInterface>> agent_interfaces() const = 0;
  /// Asked only while the agent answers. nullopt when there is no such file.
  [[nodiscard]] virtual std::optional<std::string> agent_read_file(
      const std::string& /*path*/) const {
    return std::nullopt;
  }
  /// Asked only while the agent answers. nullopt when there is no such program.
  virtual std::optional<GuestCommandResult> agent_run(const std::vector<std::string>& /*command*/) {
    return std::nullopt;
  }
};

/// Always gives a guest; one that cannot boot just does nothing.
using PowerOn = std::function<std::unique_ptr<Guest>(const Hardware&)>;

}  // namespace slipway::lab
