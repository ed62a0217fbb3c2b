#include "tests/k3s/support.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "base/yaml.hpp"

namespace slipway::test {

std::string k3s_fleet(int servers, int agents, const Words& cluster_lines) {
  std::string text = fmt::format(R"(version: 1
name: site
proxmox: {{endpoint: "https://pve.example.net:8006", storage: local-lvm}}
clusters:
  k:
    distribution: k3s
    template: 9000
    kubernetes: v1.33.6
    network: {{subnet: 10.27.27.0/24}}
    controlPlane: {{count: {}, memory: 4Gi}}
    workers:
      w: {{count: {}, memory: 8Gi}}
)",
                                 servers, agents);
  for (const std::string& line : cluster_lines) text += "    " + line + "\n";
  return text;
}

Outcome destroy_k3s(World& world) {
  return world.run({"destroy", "--all", "--yes", "--allow-data-loss", "k"});
}

std::map<std::string, std::string> k3s_versions(World& world) {
  std::map<std::string, std::string> versions;
  for (const Value& node : world.kube("k").list({"v1", "Node"}))
    versions[node["metadata"]["name"].text()] = node["status"]["nodeInfo"]["kubeletVersion"].text();
  return versions;
}

Value k3s_config_on(World& world, const std::string& node) {
  return parse_yaml(world.site().find_node(node).value().config);
}

Words first_boot_isos(World& world) {
  const Value snapshot = world.proxmox().snapshot();
  Words names;
  for (const Value::Entry& file : snapshot["files"].entries()) {
    if (contains(file.key, "iso/slipway-")) names.push_back(file.key);
  }
  return names;
}

std::size_t writes_with(World& world, const std::string& text) {
  return static_cast<std::size_t>(std::ranges::count_if(
      world.proxmox_writes(), [&](const std::string& write) { return contains(write, text); }));
}

}  // namespace slipway::test
