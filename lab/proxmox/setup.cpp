#include "lab/proxmox/setup.hpp"

namespace slipway::lab::proxmox {

std::string ClusterSetup::api_token() const { return tokens.at(0).id + "=" + tokens.at(0).secret; }

ClusterSetup default_setup(int major, int hosts) {
  ClusterSetup setup{.major = major};
  const Ipv4 first = *Ipv4::parse("192.168.1.11");
  for (int index = 0; index < hosts; ++index) {
    setup.hosts.push_back({"pve" + std::to_string(index + 1), first.plus(index)});
  }
  setup.storages = {
      {.name = "local",
       .type = "dir",
       .content = {"backup", "import", "iso", "vztmpl"},
       .size = 96 * gib},
      {.name = "local-lvm", .type = "lvmthin", .content = {"images", "rootdir"}},
  };
  // Only the installer of 9 turns it on.
  if (major == 8) std::erase(setup.storages.front().content, "import");
  setup.bridges = {{.name = "vmbr0"}};
  setup.tokens = {{"slipway@pve!lab", "5a1f0c3e-7b42-4d96-8e10-c2d4f6a8b0e1"}};
  setup.acls = {{"/", "slipway@pve", "Administrator"}};
  return setup;
}

}  // namespace slipway::lab::proxmox
