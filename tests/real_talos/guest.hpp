#pragma once

#include <optional>
#include <string>

#include "base/files.hpp"
#include "base/value.hpp"
#include "lab/process/child.hpp"
#include "tests/real_talos/registry.hpp"

namespace slipway::test {

/// Real Talos under QEMU, on the devices that Proxmox gives a VM of slipway's, with Proxmox's
/// cloud-init drive. Its network is cut off, but for two ports on loopback and the registry.
class QemuGuest {
 public:
  static constexpr const char* uuid = "7b10d7af-b932-4c66-b2c3-3996152ec465";
  static constexpr const char* mac = "BC:24:11:00:00:01";
  static constexpr const char* own_address = "10.0.0.10";
  static constexpr const char* forwarded_address = "127.0.77.1";
  static constexpr const char* registry_url = "http://10.0.0.9:5000";

  /// The folder has vmlinuz, initramfs and images/.
  explicit QemuGuest(const std::string& folder);

  /// The guest agent's whole reply.
  [[nodiscard]] Value ask_agent(const std::string& command, const Value& arguments) const;
  [[nodiscard]] bool has_powered_off() const { return qemu_->exit_status().has_value(); }
  [[nodiscard]] std::string console() const { return read_file(files_ / "console"); }

 private:
  void make_drives() const;

  TempDir files_;
  Registry registry_;
  std::optional<lab::Child> qemu_;
};

}  // namespace slipway::test
