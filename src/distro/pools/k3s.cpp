#include <algorithm>

#include "base/json.hpp"
#include "base/text.hpp"
#include "distro/pools/pool_system.hpp"
#include "fleet/model/versions.hpp"
#include "nodeconfig/k3s/on_demand.hpp"
#include "nodeconfig/k3s/user_data.hpp"

namespace slipway::distro {
namespace {

Value first_boot_inputs(const WantedPool& wanted) {
  return nodeconfig::k3s_first_boot_inputs(wanted.fleet, wanted.cluster,
                                           fleet::make_node(wanted.cluster.name, wanted.pool, 0),
                                           wanted.ssh_keys);
}

std::string release_of(const WantedPool& wanted) {
  return fleet::k3s_release(wanted.cluster.kubernetes);
}

class K3sPools final : public PoolSystem {
 public:
  [[nodiscard]] Secret pool_config(const WantedPool& wanted,
                                   const nodeconfig::NodeFacts& facts) const override {
    const fleet::Node node = fleet::make_node(wanted.cluster.name, wanted.pool, 0);
    return nodeconfig::k3s_user_data({wanted.fleet, wanted.cluster, node, facts, release_of(wanted),
                                      nodeconfig::k3s_credentials(wanted.secrets, node.role),
                                      wanted.ssh_keys});
  }

  [[nodiscard]] Value inputs(const WantedPool& wanted) const override {
    return first_boot_inputs(wanted).set("release", release_of(wanted));
  }

  [[nodiscard]] std::string essence(const WantedPool& wanted,
                                    const Secret& /*config*/) const override {
    return release_of(wanted) + to_json(first_boot_inputs(wanted));
  }

  [[nodiscard]] bool keeps(const WantedPool& wanted, const Secret& /*config*/,
                           const Secret& /*delivered*/,
                           const EssenceTest& was_named_after) const override {
    // Those that went into a name before state held any inputs, in their order.
    const Value all = first_boot_inputs(wanted);
    Value first;
    for (const std::string& key :
         split("template image sshKeys k3s.config cloudInit network.gateway network.nameservers "
               "network.searchDomain network.ntp network.mtu network.certSANs backups "
               "mirrors.registries disks nics",
               ' ')) {
      first.set(key, all[key]);
    }
    return was_named_after(release_of(wanted) + to_json(first));
  }

  [[nodiscard]] Secret node_config(const Secret& shared, const std::string& name,
                                   const nodeconfig::NodeFacts& facts,
                                   const std::vector<nodeconfig::Link>& /*links*/,
                                   const std::string& provider_id) const override {
    return nodeconfig::k3s_on_demand_user_data(shared, name, facts, provider_id);
  }

  [[nodiscard]] Kubelet kubelet(const Secret& shared, Bytes disk) const override {
    const Value config = nodeconfig::k3s_config_in(shared);
    const auto values_of = [&](const char* flag) {
      return nodeconfig::k3s_flag_values(config[flag]);
    };
    Kubelet found{.labels = pairs_in(join(values_of("node-label"), ","))};
    // k3s reserves nothing, and sets no threshold for memory.
    found.config.set("evictionHard", pairs_in("nodefs.available<5%"));
    for (const std::string& argument : values_of("kubelet-arg")) {
      const std::size_t sign = argument.find('=');
      const std::size_t start = argument.find_first_not_of('-');
      if (sign != std::string::npos)
        found.flags.set(argument.substr(start, sign - start), argument.substr(sign + 1));
    }
    for (const std::string& taint : split(join(values_of("node-taint"), ","), ',')) {
      const std::size_t colon = std::min(taint.rfind(':'), taint.size() - 1);
      const Value pair = pairs_in(taint.substr(0, colon));
      for (const auto& [key, value, mark] : pair.entries())
        found.taints.push_back({key, value.text(), taint.substr(colon + 1)});
    }
    // A cloud image's boot partitions, and ext4's overhead.
    found.disk = disk - disk / 25 - 1280 * mib;
    return found;
  }
};

}  // namespace

const PoolSystem& k3s_pools() {
  static const K3sPools system;
  return system;
}

}  // namespace slipway::distro
