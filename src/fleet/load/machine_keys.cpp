#include "fleet/load/machine_keys.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/masking.hpp"
#include "fleet/load/proxmox_options.hpp"

namespace slipway {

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
  auto& [cores, memory, disk, storage, cpu, firmware, pci, vm, disks, nics, has_tpm, marks] =
      item.machine;
  required("cores", cores);
  required("memory", memory);
  required("disk", disk);
  required("storage", storage);
  required("cpu", cpu);
  always("firmware", firmware);
  always("vm", vm);
  always("labels", item.labels);
  if_set("pci", pci);
  if_set("tpm", has_tpm);
  by_name("disks", disks, &fleet::DataDisk::name);
  by_name("nics", nics, &fleet::Nic::name);
  if_set("taints", item.taints);
}

}  // namespace slipway

namespace slipway::fleet {
namespace {

// A node's machine repeats its pool's values, so messages here name the key and not its whole
// path: the repeats are then equal, and are shown once.

Bytes read_size(const Field& field, Bytes least, Bytes step, Problems& problems) {
  const Bytes size = field.size();
  if (field.present() && size < least) {
    problems.add(field.mark(), fmt::format("{}: {} is too small", field.name(), field.text()),
                 fmt::format("the least is {}; check the unit", format_size(least)));
  } else if (size % step != 0) {
    problems.add(field.mark(),
                 fmt::format("{}: {} is not a whole number of {}", field.name(), field.text(),
                             step == gib ? "GiB" : "MiB"),
                 fmt::format("write {}", format_size((size / step + 1) * step)));
  }
  return size;
}

std::map<std::string, std::string> read_options(const Field& field, Problems& problems) {
  std::map<std::string, std::string> options;
  for (const Field& option : field.entries()) {
    if (!option.present()) continue;
    const std::string& key = option.name();
    std::string value = option.text();
    if (option.value().type() == Value::Type::boolean) {
      // Of the options that people write as a boolean, only this one is an enum.
      const auto [yes, no] = key == "discard" ? std::pair("on", "ignore") : std::pair("1", "0");
      value = option.value().is_true() ? yes : no;
    }
    const bool is_vm = field.name() == "vm";
    if (const auto refusal =
            is_vm ? refuse_vm_option(key, value) : refuse_disk_option(key, value)) {
      problems.add(option.mark(), fmt::format("{}.{} {}", field.name(), key, refusal->problem),
                   refusal->hint);
    }
    options[key] = value;
  }
  return options;
}

DataDisk read_disk(const Field& field, const std::string& storage, Problems& problems) {
  return {.name = field.name(),
          .size = read_size(field["size"], gib, gib, problems),
          .storage = field["storage"].text_or(storage),
          .ssd = field["ssd"].boolean(),
          .use = field["use"].word<DiskUse>(),
          .options = read_options(field["options"], problems),
          .marks = field.marks()};
}

Nic read_nic(const Field& field, const Network& network) {
  return {.name = field.name(),
          .bridge = field["bridge"].text_or(network.bridge),
          .vlan = field["vlan"].integer(),
          .mtu = field["mtu"].integer(),
          .subnet = Cidr::parse(field["subnet"].text()),
          .marks = field.marks()};
}

}  // namespace

MachineSettings read_machine(const Field& field, const Loading& context, const Fleet& fleet,
                             const Cluster& cluster) {
  Problems& problems = context.problems;
  MachineSettings machine;
  machine.cores = *field["cores"].integer();
  machine.memory = read_size(field["memory"], 512 * mib, mib, problems);
  machine.disk = read_size(field["disk"], 5 * gib, mib, problems);
  machine.storage = field["storage"].text_or(fleet.proxmox.storage);
  if (field.present() && !field["storage"].written() && !fleet.proxmox.marks.stated("storage")) {
    problems.add(fleet.proxmox.marks.self, "proxmox needs \"storage\", unless every pool has one",
                 "add the storage for VM disks, as in storage: local-lvm");
  }
  machine.cpu = field["cpu"].text();
  machine.firmware = field["firmware"].word<Firmware>();
  for (const Field& device : field["pci"].items()) {
    machine.pci.push_back(
        {device["mapping"].text(), device["mdev"].text(), device["pcie"].boolean(), device.mark()});
  }
  machine.vm = read_options(field["vm"], problems);
  for (const Field& disk : field["disks"].entries()) {
    machine.disks.push_back(read_disk(disk, machine.storage, problems));
  }
  for (const Field& nic : field["nics"].entries()) {
    machine.nics.push_back(read_nic(nic, cluster.network));
  }
  std::ranges::sort(machine.disks, {}, &DataDisk::name);
  std::ranges::sort(machine.nics, {}, &Nic::name);
  machine.marks = field.marks();
  return machine;
}

Value shown_machine(const MachineSettings& machine) {
  const auto& [cores, memory, disk, storage, cpu, firmware, pci, vm, disks, nics, has_tpm, marks] =
      machine;
  Value shown = Value::map({{"cores", cores},
                            {"memory", format_size(memory)},
                            {"disk", format_size(disk)},
                            {"storage", storage},
                            {"cpu", cpu},
                            {"firmware", to_string(firmware)},
                            {"pci", Value::list()},
                            {"vm", mask_settings(serialise(vm))},
                            {"disks", Value::map()},
                            {"nics", Value::map()}});
  for (const PciDevice& it : pci)
    shown.at("pci").push(serialise(it).set("mdev", it.mdev.empty() ? Value() : Value(it.mdev)));
  for (const DataDisk& it : disks)
    shown.at("disks").set(it.name, serialise(it).set("size", format_size(it.size)));
  for (const Nic& it : nics) shown.at("nics").set(it.name, serialise(it));
  return shown;
}

}  // namespace slipway::fleet
