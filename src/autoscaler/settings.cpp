#include "autoscaler/settings.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/json.hpp"

namespace slipway::autoscaler {
namespace {

int int_from(const Value& value) { return static_cast<int>(value.as_int()); }

std::optional<int> optional_int_from(const Value& value) {
  return value.is_null() ? std::nullopt : std::optional(int_from(value));
}

template <typename T>
T parsed(const Value& value) {
  const auto result = T::parse(value.text());
  if (!result) throw Error("the autoscaler's settings hold an address that is not one");
  return *result;
}

Value addresses_value(const std::vector<Ipv4>& addresses) {
  Value list = Value::list();
  for (const Ipv4 address : addresses) list.push(address.str());
  return list;
}

std::vector<Ipv4> addresses_from(const Value& list) {
  std::vector<Ipv4> addresses;
  addresses.reserve(list.size());
  for (const Value& item : list.items()) addresses.push_back(parsed<Ipv4>(item));
  return addresses;
}

Value texts_value(const std::map<std::string, std::string>& texts) {
  Value map = Value::map();
  for (const auto& [key, text] : texts) map.set(key, text);
  return map;
}

std::map<std::string, std::string> texts_from(const Value& map) {
  std::map<std::string, std::string> texts;
  for (const Value::Entry& entry : map.entries()) texts[entry.key] = entry.value.text();
  return texts;
}

Value network_value(const fleet::Network& network) {
  return Value::map({{"subnet", network.subnet.str()},
                     {"vlan", Value::maybe(network.vlan)},
                     {"bridge", network.bridge},
                     {"mtu", Value::maybe(network.mtu)},
                     {"gateway", network.gateway.str()},
                     {"nameservers", addresses_value(network.nameservers)},
                     {"searchDomain", network.search_domain},
                     {"addressing", to_string(network.addressing)}});
}

fleet::Network network_from(const Value& value) {
  using fleet::Addressing;
  return {.subnet = parsed<Cidr>(value["subnet"]),
          .vlan = optional_int_from(value["vlan"]),
          .bridge = value["bridge"].as_text(),
          .mtu = optional_int_from(value["mtu"]),
          .gateway = parsed<Ipv4>(value["gateway"]),
          .nameservers = addresses_from(value["nameservers"]),
          .search_domain = value["searchDomain"].text(),
          .addressing = value["addressing"].text() == "dhcp" ? Addressing::dhcp
                                                             : Addressing::static_addresses};
}

/// What a node is, as against how many there are and where. Here and in network_value(), write a
/// new key also at its default: only a key that was recorded replaces nodes when it changes.
Value nature_value(const fleet::Pool& pool) {
  const fleet::Machine& machine = pool.machine;
  Value value = Value::map({{"cores", machine.cores},
                            {"memory", machine.memory},
                            {"disk", machine.disk},
                            {"storage", machine.storage},
                            {"cpu", machine.cpu},
                            {"firmware", to_string(machine.firmware)},
                            {"vm", texts_value(machine.vm)},
                            {"labels", texts_value(pool.labels)}});
  for (const fleet::PciDevice& device : machine.pci) {
    value.at("pci").push(
        Value::map({{"mapping", device.mapping}, {"mdev", device.mdev}, {"pcie", device.pcie}}));
  }
  for (const fleet::DataDisk& disk : machine.disks) {
    value.at("disks").set(disk.name, Value::map({{"size", disk.size},
                                                 {"storage", disk.storage},
                                                 {"ssd", disk.ssd},
                                                 {"use", to_string(disk.use)},
                                                 {"options", texts_value(disk.options)}}));
  }
  for (const fleet::Nic& nic : machine.nics) {
    value.at("nics").set(nic.name,
                         Value::map({{"bridge", nic.bridge},
                                     {"vlan", Value::maybe(nic.vlan)},
                                     {"mtu", Value::maybe(nic.mtu)},
                                     {"subnet", nic.subnet ? Value(nic.subnet->str()) : Value()}}));
  }
  for (const fleet::Taint& taint : pool.taints) {
    value.at("taints").push(
        Value::map({{"key", taint.key}, {"value", taint.value}, {"effect", taint.effect}}));
  }
  return value;
}

fleet::Machine machine_from(const Value& value) {
  using fleet::Firmware;
  fleet::Machine machine{
      .cores = int_from(value["cores"]),
      .memory = value["memory"].as_int(),
      .disk = value["disk"].as_int(),
      .storage = value["storage"].as_text(),
      .cpu = value["cpu"].as_text(),
      .firmware = value["firmware"].text() == "uefi" ? Firmware::uefi : Firmware::bios,
      .vm = texts_from(value["vm"])};
  for (const Value& device : value["pci"].items()) {
    machine.pci.push_back(
        {device["mapping"].text(), device["mdev"].text(), device["pcie"].is_true()});
  }
  for (const auto& [name, disk, mark] : value["disks"].entries()) {
    machine.disks.push_back(
        {.name = name,
         .size = disk["size"].as_int(),
         .storage = disk["storage"].as_text(),
         .ssd = disk["ssd"].is_true(),
         .use = disk["use"].text() == "raw" ? fleet::DiskUse::raw : fleet::DiskUse::volume,
         .options = texts_from(disk["options"])});
  }
  for (const auto& [name, nic, mark] : value["nics"].entries()) {
    machine.nics.push_back({name, nic["bridge"].as_text(), optional_int_from(nic["vlan"]),
                            optional_int_from(nic["mtu"]), Cidr::parse(nic["subnet"].text())});
  }
  return machine;
}

Value pool_value(const PoolSettings& settings) {
  Value value = nature_value(settings.pool);
  value.set("min", settings.pool.autoscale->min)
      .set("max", settings.pool.autoscale->max)
      .set("generation", settings.generation)
      .set("config", settings.config.reveal());
  for (const auto& [host, image] : settings.images) value.at("images").set(host, image.to_value());
  return value;
}

PoolSettings pool_from(const std::string& name, const Value& value) {
  PoolSettings settings{.config = Secret(value["config"].as_text()),
                        .generation = value["generation"].as_text()};
  fleet::Pool& pool = settings.pool;
  pool.name = name;
  pool.autoscale = {int_from(value["min"]), int_from(value["max"])};
  pool.machine = machine_from(value);
  pool.labels = texts_from(value["labels"]);
  for (const Value& taint : value["taints"].items()) {
    pool.taints.push_back({taint["key"].text(), taint["value"].text(), taint["effect"].text()});
  }
  for (const auto& [host, image, mark] : value["images"].entries())
    settings.images[host] = BootImage::from_value(image);
  return settings;
}

}  // namespace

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

Value Allotment::to_value() const {
  Value value = Value::map({{"vmids", Value::list()}, {"addresses", Value::map()}});
  for (const auto& [first, last] : vmids) value.at("vmids").push(Value::list({first, last}));
  for (const auto& [subnet, list] : addresses)
    value.at("addresses").set(subnet.str(), addresses_value(list));
  return value;
}

Allotment Allotment::from_value(const Value& value) {
  Allotment allotment;
  for (const Value& range : value["vmids"].items())
    allotment.vmids.push_back({int_from(range[0]), int_from(range[1])});
  for (const auto& [subnet, list, mark] : value["addresses"].entries())
    allotment.addresses[parsed<Cidr>(subnet)] = addresses_from(list);
  return allotment;
}

Value BootImage::to_value() const {
  return Value::map({{"volume", volume}, {"boot", to_string(boot)}});
}

BootImage BootImage::from_value(const Value& value) {
  return {value["volume"].as_text(),
          value["boot"].text() == "iso" ? fleet::Boot::iso : fleet::Boot::image};
}

const PoolSettings* Settings::find_pool(const std::string& name) const {
  const auto found = std::ranges::find_if(
      pools, [&](const PoolSettings& settings) { return settings.pool.name == name; });
  return found == pools.end() ? nullptr : &*found;
}

Secret Settings::text() const {
  Value value = Value::map({{"format", settings_format},
                            {"fleet", fleet.name},
                            {"cluster", cluster.name},
                            {"clusterId", cluster_id},
                            {"network", network_value(cluster.network)},
                            {"distribution", to_string(cluster.distribution)},
                            {"delivery", to_string(cluster.talos.delivery)},
                            {"allotment", allotment.to_value()}});
  value.at("proxmox")
      .set("endpoints", Value::strings(proxmox.endpoints))
      .set("token", proxmox.token.reveal())
      .set("ca", proxmox.tls.ca)
      .set("fingerprints", Value::strings(proxmox.tls.fingerprints))
      .set("insecure", proxmox.tls.insecure)
      .set("imageStorage", fleet.proxmox.image_storage)
      .set("pool", fleet.proxmox.pool)
      .set("memoryOvercommit", fleet.proxmox.memory_overcommit_percent);
  value.at("server")
      .set("certificate", server.certificate)
      .set("key", server.key.reveal())
      .set("clientCa", client_ca);
  for (const PoolSettings& pool : pools) value.at("pools").set(pool.pool.name, pool_value(pool));
  return Secret(to_json(value));
}

Settings Settings::parse(const Secret& text) {
  const Value value = try_parse_json(text.reveal());
  const auto format = value["format"].to_int();
  if (!format) throw Error("the autoscaler's settings are damaged", "run `slipway apply`");
  if (*format > settings_format) {
    throw Error(fmt::format("the autoscaler's settings have format {}, and this slipway reads {}",
                            *format, settings_format),
                "run the provider from the version of slipway that applies the fleet");
  }
  Settings settings;
  settings.fleet.name = value["fleet"].as_text();
  settings.cluster.name = value["cluster"].as_text();
  settings.cluster_id = value["clusterId"].as_text();
  settings.cluster.network = network_from(value["network"]);
  if (value["distribution"].text() == "k3s")
    settings.cluster.distribution = fleet::Distribution::k3s;
  if (value["delivery"].text() == "iso") settings.cluster.talos.delivery = fleet::Delivery::iso;
  settings.allotment = Allotment::from_value(value["allotment"]);
  const Value& proxmox = value["proxmox"];
  settings.proxmox = {
      proxmox["endpoints"].to_strings(),
      {proxmox["ca"].text(), proxmox["fingerprints"].to_strings(), proxmox["insecure"].is_true()},
      Secret(proxmox["token"].as_text())};
  settings.fleet.proxmox.image_storage = proxmox["imageStorage"].as_text();
  settings.fleet.proxmox.pool = proxmox["pool"].text();
  settings.fleet.proxmox.memory_overcommit_percent = int_from(proxmox["memoryOvercommit"]);
  const Value& server = value["server"];
  settings.server = {server["certificate"].as_text(), Secret(server["key"].as_text())};
  settings.client_ca = server["clientCa"].as_text();
  for (const auto& [name, pool, mark] : value["pools"].entries())
    settings.pools.push_back(pool_from(name, pool));
  return settings;
}

Value makeup_value(const fleet::Network& network, const fleet::Pool& pool) {
  return Value::list({network_value(network), nature_value(pool)});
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
