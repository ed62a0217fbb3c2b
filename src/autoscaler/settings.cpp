#include "autoscaler/settings.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/json.hpp"
#include "base/serialise.hpp"

namespace slipway {

// A network and a pool say what a node is, as against how many there are and where. Write a new key
// of theirs also at its default: only a key that was recorded replaces nodes when it changes.

template <>
void Fields::list(fleet::Network& item) {
  required("subnet", item.subnet);
  always("vlan", item.vlan);
  required("bridge", item.bridge);
  always("mtu", item.mtu);
  required("gateway", item.gateway);
  always("nameservers", item.nameservers);
  always("searchDomain", item.search_domain);
  always("addressing", item.addressing);
}

template <>
void Fields::list(fleet::PciDevice& item) {
  always("mapping", item.mapping);
  always("mdev", item.mdev);
  always("pcie", item.pcie);
}

template <>
void Fields::list(fleet::DataDisk& item) {
  required("size", item.size);
  required("storage", item.storage);
  always("ssd", item.ssd);
  always("use", item.use);
  always("options", item.options);
}

template <>
void Fields::list(fleet::Nic& item) {
  required("bridge", item.bridge);
  always("vlan", item.vlan);
  always("mtu", item.mtu);
  always("subnet", item.subnet);
}

template <>
void Fields::list(fleet::Taint& item) {
  always("key", item.key);
  always("value", item.value);
  always("effect", item.effect);
}

template <>
void Fields::list(fleet::Pool& item) {
  fleet::Machine& machine = item.machine;
  required("cores", machine.cores);
  required("memory", machine.memory);
  required("disk", machine.disk);
  required("storage", machine.storage);
  required("cpu", machine.cpu);
  always("firmware", machine.firmware);
  always("vm", machine.vm);
  always("labels", item.labels);
  if_set("pci", machine.pci);
  by_name("disks", machine.disks, &fleet::DataDisk::name);
  by_name("nics", machine.nics, &fleet::Nic::name);
  if_set("taints", item.taints);
}

template <>
void Fields::list(autoscaler::BootImage& item) {
  required("volume", item.volume);
  always("boot", item.boot);
}

template <>
void Fields::list(autoscaler::PoolSettings& item) {
  list(item.pool);
  if (!item.pool.autoscale) item.pool.autoscale.emplace();
  required("min", item.pool.autoscale->min);
  required("max", item.pool.autoscale->max);
  required("generation", item.generation);
  required("config", item.config);
  if_set("images", item.images);
}

template <>
Value serialise(const fleet::VmidRange& item) {
  return Value::list({item.first, item.last});
}

template <>
void deserialise(const Value& value, fleet::VmidRange& item) {
  item = {deserialised<int>(value[0]), deserialised<int>(value[1])};
}

template <>
void Fields::list(autoscaler::Allotment& item) {
  always("vmids", item.vmids);
  always("addresses", item.addresses);
}

template <>
void Fields::list(autoscaler::Settings& item) {
  int format = autoscaler::settings_format;
  always("format", format);
  required("fleet", item.fleet.name);
  required("cluster", item.cluster.name);
  required("clusterId", item.cluster_id);
  required("network", item.cluster.network);
  always("distribution", item.cluster.distribution);
  always("delivery", item.cluster.talos.delivery);
  always("allotment", item.allotment);
  Fields site = inside("proxmox");
  site.always("endpoints", item.proxmox.endpoints);
  site.required("token", item.proxmox.token);
  site.always("ca", item.proxmox.tls.ca);
  site.always("fingerprints", item.proxmox.tls.fingerprints);
  site.always("insecure", item.proxmox.tls.insecure);
  site.required("imageStorage", item.fleet.proxmox.image_storage);
  site.always("pool", item.fleet.proxmox.pool);
  site.required("memoryOvercommit", item.fleet.proxmox.memory_overcommit_percent);
  Fields server = inside("server");
  server.required("certificate", item.server.certificate);
  server.required("key", item.server.key);
  server.required("clientCa", item.client_ca);
  by_name("pools", item.pools, [](auto& each) -> std::string& { return each.pool.name; });
}

}  // namespace slipway

namespace slipway::autoscaler {

bool Allotment::has_vmid(int vmid) const {
  return std::ranges::any_of(vmids, [&](const fleet::VmidRange& range) {
    return range.first <= vmid && vmid <= range.last;
  });
}

std::vector<int> Allotment::all_vmids() const {
  std::vector<int> all;
  for (const fleet::VmidRange& range : vmids) {
    for (int vmid = range.first; vmid <= range.last; ++vmid) all.push_back(vmid);
  }
  return all;
}

void Allotment::set_vmids(std::vector<int> all) {
  std::ranges::sort(all);
  vmids.clear();
  for (const int vmid : all) {
    if (vmids.empty() || vmids.back().last + 1 < vmid) vmids.push_back({vmid, vmid});
    vmids.back().last = vmid;
  }
}

Value Allotment::to_value() const { return serialise(*this); }
Allotment Allotment::from_value(const Value& value) { return deserialised<Allotment>(value); }

Value BootImage::to_value() const { return serialise(*this); }
BootImage BootImage::from_value(const Value& value) { return deserialised<BootImage>(value); }

const PoolSettings* Settings::find_pool(const std::string& name) const {
  const auto found = std::ranges::find_if(
      pools, [&](const PoolSettings& settings) { return settings.pool.name == name; });
  return found == pools.end() ? nullptr : &*found;
}

Secret Settings::text() const { return Secret(to_json(serialise(*this))); }

Settings Settings::parse(const Secret& text) {
  const Value value = try_parse_json(text.reveal());
  const auto format = value["format"].to_int();
  if (!format) throw Error("the autoscaler's settings are damaged", "run `slipway apply`");
  if (*format > settings_format) {
    throw Error(fmt::format("the autoscaler's settings have format {}, and this slipway reads {}",
                            *format, settings_format),
                "run the provider from the version of slipway that applies the fleet");
  }
  return deserialised<Settings>(value);
}

Value makeup_value(const fleet::Network& network, const fleet::Pool& pool) {
  return Value::list({serialise(network), serialise(pool)});
}

Value makeup_in(const Value& settings, const std::string& pool) {
  Value nature = settings["pools"][pool];
  for (const char* key : {"min", "max", "generation", "config", "images"}) nature.erase(key);
  return Value::list({settings["network"], nature});
}

bool uses_seeds(const fleet::Cluster& cluster) {
  return cluster.distribution == fleet::Distribution::k3s ||
         cluster.talos.delivery == fleet::Delivery::iso;
}

std::optional<Cidr> static_subnet(const fleet::Cluster& cluster, const fleet::Nic& nic) {
  if (nic.name != vm::primary) return nic.subnet;
  if (cluster.network.addressing == fleet::Addressing::dhcp) return std::nullopt;
  return cluster.network.subnet;
}

fleet::Node node_of(const PoolSettings& pool, const std::string& name) {
  fleet::Node node = fleet::make_node("", pool.pool, 0);
  node.name = name;
  for (const auto& [host, image] : pool.images) node.hosts.push_back(host);
  return node;
}

}  // namespace slipway::autoscaler
