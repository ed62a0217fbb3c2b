#include "nodeconfig/talos/machine_config.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "base/text.hpp"
#include "nodeconfig/talos/base_config.hpp"
#include "nodeconfig/talos/credentials.hpp"
#include "nodeconfig/talos/node_needs.hpp"
#include "nodeconfig/talos/patch.hpp"
#include "nodeconfig/talos/patch_guard.hpp"
#include "nodeconfig/talos/schematic.hpp"
#include "nodeconfig/talos/site_settings.hpp"

namespace slipway::nodeconfig {
namespace {

constexpr const char* no_load_balancers = "node.kubernetes.io/exclude-from-external-load-balancers";

void add_once(Value& list, const std::string& text) {
  if (!is_one_of(text, list.to_strings())) list.push(text);
}

void set_cluster_settings(MachineConfig& config, const fleet::Cluster& cluster, fleet::Role role) {
  const fleet::Network& network = cluster.network;
  config.main.at("machine").set("certSANs", Value::strings(network.cert_sans));
  Value& section = config.main.at("cluster");
  section.at("network")
      .set("podSubnets", Value::list({network.pods.str()}))
      .set("serviceSubnets", Value::list({network.services.str()}));
  if (role != fleet::Role::control_plane) return;
  Value& names = section.at("apiServer").at("certSANs");
  add_once(names, network.endpoint);
  add_once(names, network.vip.str());
  for (const auto& name : network.cert_sans) add_once(names, name);
  if (cluster.schedulable) section.set("allowSchedulingOnControlPlanes", true);
}

void set_labels_and_taints(MachineConfig& config, const fleet::Node& node,
                           const std::string& region, const std::string& zone) {
  Value& labels = config.main.at("machine").at("nodeLabels");
  labels.set("topology.kubernetes.io/region", region);
  if (!zone.empty()) labels.set("topology.kubernetes.io/zone", zone);
  for (const auto& [key, value] : node.labels) {
    if (fleet::kubelet_may_set_label(key)) labels.set(key, value);
  }
  for (const fleet::Taint& taint : node.taints) {
    Value entry = Value::map({{"key", taint.key}, {"effect", taint.effect}});
    if (!taint.value.empty()) entry.set("value", taint.value);
    config.main.at("machine").at("kubelet").at("extraConfig").at("registerWithTaints").push(entry);
  }
}

// Talos finds a partition again by its label, and makes one only in free space. A whole-disk
// volume has no label, so it would be whatever the selector matches on each boot.
Value user_volume(const std::string& name, int slot) {
  const std::string match = fmt::format("'{}' in disk.symlinks && !system_disk", disk_link(slot));
  return Value::map({{"apiVersion", "v1alpha1"},
                     {"kind", "UserVolumeConfig"},
                     {"name", name},
                     {"provisioning", Value::map({{"diskSelector", Value::map({{"match", match}})},
                                                  {"minSize", "512MiB"},
                                                  {"grow", true}})},
                     {"filesystem", Value::map({{"type", "xfs"}})}});
}

void set_volumes(MachineConfig& config, const fleet::Node& node, const NodeFacts& facts) {
  std::set<int> taken = {0};
  for (const fleet::DataDisk& disk : node.machine.disks) {
    const auto slot = facts.disk_slots.find(disk.name);
    if (slot == facts.disk_slots.end() || slot->second < 0 || !taken.insert(slot->second).second) {
      throw Error(fmt::format("disk {} of {} has no SCSI slot of its own", disk.name, node.name));
    }
    if (disk.use != fleet::DiskUse::volume && disk.use != fleet::DiskUse::longhorn) continue;
    config.documents.push_back(user_volume(disk.name, slot->second));
  }
}

/// Everything but the node's name, its links and the patches.
MachineConfig shared_config(const fleet::Fleet& fleet, const fleet::Cluster& cluster,
                            const fleet::Node& node, const NodeFacts& facts,
                            const TalosSecrets& secrets) {
  // The installer follows a link in `install.disk`, while `diskSelector` cannot see links.
  MachineConfig config = base_config(
      {.contract = cluster.talos.contract,
       .role = node.role,
       .cluster_name = cluster.name,
       .endpoint = kubernetes_url(cluster),
       .kubernetes = cluster.kubernetes,
       .install_disk = disk_link(0),
       .installer = talos_image(fleet, cluster, node.talos, facts.schematic_id).installer()},
      secrets);
  config.documents.clear();  // Only the made-up hostname, which Talos refuses beside a stated one.
  set_cluster_settings(config, cluster, node.role);
  set_labels_and_taints(config, node, fleet.name, facts.host);
  set_network_defaults(config, cluster.network, node.role, node.talos.patches);
  set_registries(config, fleet.mirrors);
  set_volumes(config, node, facts);
  return config;
}

void apply_patches(MachineConfig& config, const fleet::Cluster& cluster, const fleet::Node& node) {
  for (const Value& document : needed_by_components(cluster.node_needs, node.talos))
    apply_patch(config, {.documents = {document}, .file = "the catalogue"});
  const Value unpatched = node.talos.patches.empty() ? Value() : config.main;
  for (const fleet::Patch& patch : node.talos.patches) {
    apply_patch(config, patch);
    guard_patch(config, unpatched, patch);
  }
  Value& machine = config.main.at("machine");
  if (config.find("HostnameConfig") != nullptr) machine.at("network").erase("hostname");
  // MetalLB announces nothing from a node with this label. It goes last, as patches often delete
  // it.
  if (config.main["cluster"]["allowSchedulingOnControlPlanes"].is_true() &&
      node.role == fleet::Role::control_plane && !node.labels.contains(no_load_balancers) &&
      machine.contains("nodeLabels")) {
    machine.at("nodeLabels").erase(no_load_balancers);
  }
}

/// Stand-ins for what an apply would assign.
NodeFacts sample_facts(const fleet::Cluster& cluster, const fleet::Node& node) {
  const std::string mac = "02:00:00:00:00:00";
  NodeFacts facts{.host = "host", .mac = mac, .address = cluster.network.subnet.address};
  for (const fleet::Nic& nic : node.machine.nics) {
    facts.nics[nic.name] = {mac, nic.subnet.value_or(Cidr{}).address};
  }
  int slot = 0;
  for (const fleet::DataDisk& disk : node.machine.disks) facts.disk_slots[disk.name] = ++slot;
  return facts;
}

void try_patches(const fleet::Fleet& fleet, const fleet::Cluster& cluster, const fleet::Node& node,
                 std::vector<Diagnostic>& problems) {
  if (node.talos.patches.empty()) return;
  try {
    sample_config(fleet, cluster, node);
  } catch (const InputError& error) {
    for (const Diagnostic& problem : error.diagnostics()) {
      const auto is_same = [&](const Diagnostic& other) {
        return render(other) == render(problem);
      };
      if (std::ranges::none_of(problems, is_same)) problems.push_back(problem);
    }
  }
}

}  // namespace

std::string disk_link(int slot) {
  return fmt::format("/dev/disk/by-id/scsi-0QEMU_QEMU_HARDDISK_drive-scsi{}", slot);
}

MachineConfig machine_config(const fleet::Fleet& fleet, const fleet::Cluster& cluster,
                             const fleet::Node& node, const NodeFacts& facts,
                             const TalosSecrets& secrets) {
  MachineConfig config = shared_config(fleet, cluster, node, facts, secrets);
  config.main.at("machine").at("network").set("hostname", node.name);
  const bool holds_vip = node.role == fleet::Role::control_plane;
  set_links(config, links_of(cluster, node, facts),
            holds_vip ? std::optional(cluster.network.vip) : std::nullopt);
  apply_patches(config, cluster, node);
  return config;
}

MachineConfig pool_config(const fleet::Fleet& fleet, const fleet::Cluster& cluster,
                          const fleet::Pool& pool, const NodeFacts& facts,
                          const TalosSecrets& secrets) {
  if (pool.role != fleet::Role::worker) throw Error("control planes cannot share one config");
  const fleet::Node node = fleet::make_node(cluster.name, pool, 1);
  MachineConfig config =
      shared_config(fleet, cluster, node,
                    {.disk_slots = facts.disk_slots, .schematic_id = facts.schematic_id}, secrets);
  apply_patches(config, cluster, node);
  return config;
}

MachineConfig sample_config(const fleet::Fleet& fleet, const fleet::Cluster& cluster,
                            const fleet::Node& node) {
  return machine_config(fleet, cluster, node, sample_facts(cluster, node), {});
}

PodNetwork pod_network_of(const MachineConfig& config) {
  const Value& cluster = config.main["cluster"];
  const std::string& cni = cluster["network"]["cni"]["name"].text();
  return {cni.empty() ? "flannel" : cni, !cluster["proxy"]["disabled"].is_true()};
}

void check_patches(const fleet::Fleet& fleet) {
  std::vector<Diagnostic> problems;
  for (const fleet::Cluster& cluster : fleet.clusters) {
    if (cluster.distribution != fleet::Distribution::talos) continue;
    for (const fleet::Node& node : cluster.nodes) try_patches(fleet, cluster, node, problems);
    for (const fleet::Pool& pool : cluster.workers) {
      if (!pool.autoscale) continue;
      try_patches(fleet, cluster, fleet::make_node(cluster.name, pool, 1), problems);
    }
  }
  if (!problems.empty()) throw InputError(std::move(problems));
}

ApiSettings settings_for_kubernetes_api(const fleet::Node& node) {
  ApiSettings settings{.taints = node.taints};
  for (const auto& [key, value] : node.labels) {
    if (!fleet::kubelet_may_set_label(key)) settings.labels[key] = value;
  }
  return settings;
}

}  // namespace slipway::nodeconfig
