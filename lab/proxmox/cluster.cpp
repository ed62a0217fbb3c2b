#include "lab/proxmox/cluster.hpp"

#include <algorithm>
#include <array>

#include <openssl/evp.h>

#include "base/encoding.hpp"
#include "base/text.hpp"

namespace slipway::lab::proxmox {

void Vm::require_unlocked() const {
  if (config.contains("lock")) fail("VM is locked (" + config.at("lock") + ")");
}

Host* Cluster::find_host(const std::string& name) {
  const auto found = std::ranges::find(hosts, name, &Host::name);
  return found == hosts.end() ? nullptr : &*found;
}

bool Cluster::is_up(const std::string& host) {
  const Host* found = find_host(host);
  return found != nullptr && found->is_up;
}

bool Cluster::has_quorum() const {
  return !faults.no_quorum && 2 * std::ranges::count_if(hosts, &Host::is_up) > std::ssize(hosts);
}

void Cluster::require_quorum() const {
  if (!has_quorum()) fail("cluster not ready - no quorum?");
}

Vm& Cluster::vm_on(const std::string& host, int vmid) {
  const auto found = vms.find(vmid);
  if (found == vms.end() || found->second.host != host || found->second.is_container) {
    fail("Configuration file 'nodes/" + host + "/qemu-server/" + std::to_string(vmid) +
         ".conf' does not exist");
  }
  return found->second;
}

const BridgeSetup* Cluster::find_bridge(const std::string& host, const std::string& name) const {
  for (const BridgeSetup& bridge : setup.bridges) {
    if (bridge.name == name && includes_host(bridge.nodes, host)) return &bridge;
  }
  return nullptr;
}

std::int64_t Cluster::unix_time() const { return clock.now().time_since_epoch() / 1s; }

Settings Cluster::properties(const std::string& key, const std::string& value) const {
  return read_properties(*config_rules(setup.major).at(key).properties, value);
}

bool includes_host(const std::vector<std::string>& nodes, const std::string& host) {
  return nodes.empty() || is_one_of(host, nodes);
}

std::string checksum(const std::string& algorithm, std::string_view bytes) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  std::size_t size = 0;
  if (EVP_Q_digest(nullptr, algorithm.c_str(), nullptr, bytes.data(), bytes.size(), digest.data(),
                   &size) != 1) {
    throw Error("OpenSSL cannot compute " + algorithm);
  }
  return hex_encode({reinterpret_cast<const char*>(digest.data()), size});
}

}  // namespace slipway::lab::proxmox
