#pragma once

// cloud-init and systemd, as far as a first boot needs them. All that they leave behind is in the
// system disk's data:
//
//   instance, hostname, network     from the seed
//   files.<path>                    {content, mode}
//   packages, units                 what is installed, and what is enabled
//   mounts.<path>                   the slot of the disk there

#include <map>
#include <optional>
#include <string>

#include "lab/machine/hardware.hpp"
#include "lab/network/network.hpp"

namespace slipway::lab::k3s {

inline constexpr const char* cloud_init_log = "/var/log/cloud-init-output.log";

class System {
 public:
  explicit System(Value& disk) : disk_(disk) {}

  /// Up to the network: the seed, files and disks. Returns the cloud-config if the rest is due,
  /// which it is once for each instance.
  Value start_cloud_init(const Hardware& hardware);
  /// Packages and commands. A failure goes to the log, and the rest goes on.
  void finish_cloud_init(const Value& config, bool has_internet);
  [[nodiscard]] Attachment bring_up_links(const Hardware& hardware, Network& network) const;
  /// Whether it has a name server, which a DHCP lease also gives.
  [[nodiscard]] bool resolves_names() const;

  [[nodiscard]] std::optional<std::string> read(const std::string& path) const;
  void write(const std::string& path, const std::string& content, const std::string& mode = "0644");
  void log(const std::string& path, const std::string& line);
  [[nodiscard]] bool has_package(const std::string& name) const;

  /// What an enabled unit would give k3s's installer.
  struct Installation {
    std::map<std::string, std::string> environment;
    /// Where its output goes, or "".
    std::string log;
  };
  /// nullopt unless some enabled unit has an executable script that runs get.k3s.io.
  [[nodiscard]] std::optional<Installation> find_installation() const;

 private:
  void write_files(const Value& config);
  void mount_disks(const Value& config, const Hardware& hardware);
  void run_command(const Value& command);

  Value& disk_;
};

}  // namespace slipway::lab::k3s
