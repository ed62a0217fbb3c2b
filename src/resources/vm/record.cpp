#include "resources/vm/record.hpp"

#include <algorithm>
#include <array>

namespace slipway::vm {
namespace {

constexpr std::array<std::string_view, 3> phases = {"assigned", "requested", "built"};

Value list_of(const std::set<std::string>& texts) {
  return Value::strings({texts.begin(), texts.end()});
}

std::set<std::string> set_of(const Value& list) {
  const std::vector<std::string> texts = list.to_strings();
  return {texts.begin(), texts.end()};
}

Value map_of(const proxmox::Settings& settings) {
  Value map = Value::map();
  for (const auto& [key, text] : settings) map.set(key, text);
  return map;
}

proxmox::Settings settings_of(const Value& map) {
  proxmox::Settings settings;
  for (const Value::Entry& entry : map.entries()) settings[entry.key] = entry.value.text();
  return settings;
}

int number(const Value& value) { return static_cast<int>(value.as_int()); }

}  // namespace

Value to_value(const proxmox::StoredFile& file) {
  return Value::map({{"host", file.host},
                     {"storage", file.storage},
                     {"content", file.content},
                     {"name", file.name}});
}

proxmox::StoredFile stored_file_from(const Value& value) {
  return {value["host"].as_text(), value["storage"].as_text(), value["content"].as_text(),
          value["name"].as_text()};
}

Value VmRecord::to_value() const {
  Value value = Value::map({{"pool", pool},
                            {"role", to_string(role)},
                            {"phase", phases.at(static_cast<std::size_t>(phase))},
                            {"vmid", vmid},
                            {"nonce", nonce},
                            {"uuid", uuid},
                            {"host", host},
                            {"placedOn", placed_on},
                            {"firmware", to_string(firmware)},
                            {"boot", to_string(boot)},
                            {"volumes", list_of(volumes)}});
  for (const auto& [name, nic] : nics) {
    Value& entry = value.at("nics").at(name).set("slot", nic.slot).set("mac", nic.mac);
    if (nic.address) entry.set("address", nic.address->str());
  }
  for (const auto& [name, disk] : disks) {
    value.at("disks").set(name, Value::map({{"slot", disk.slot},
                                            {"storage", disk.storage},
                                            {"requested", disk.is_requested},
                                            {"use", disk.use}}));
  }
  for (const auto& [key, parts] : options) value.at("options").set(key, list_of(parts));
  if (!task.empty()) value.set("task", task);
  if (!install_media.empty()) value.set("installMedia", install_media);
  if (seed) value.set("seed", vm::to_value(*seed));
  if (!seeded_nics.empty()) value.set("seededNics", map_of(seeded_nics));
  if (!memberships.ha.empty()) value.set("ha", map_of(memberships.ha));
  for (const auto& [job, settings] : memberships.replication)
    value.at("replication").set(job, map_of(settings));
  return value;
}

VmRecord VmRecord::from_value(const std::string& node, const Value& value) {
  using fleet::Boot, fleet::Firmware, fleet::Role;
  const auto* const phase = std::ranges::find(phases, value["phase"].as_text());
  if (phase == phases.end()) throw Error("the state of " + node + " has an unknown phase");
  VmRecord record{.node = node,
                  .pool = value["pool"].text(),
                  .role = value["role"].text() == "worker" ? Role::worker : Role::control_plane,
                  .phase = static_cast<Phase>(phase - phases.begin()),
                  .vmid = number(value["vmid"]),
                  .nonce = value["nonce"].as_text(),
                  .uuid = value["uuid"].as_text(),
                  .host = value["host"].as_text(),
                  .placed_on = value["placedOn"].text(),
                  .firmware = value["firmware"].text() == "uefi" ? Firmware::uefi : Firmware::bios,
                  .boot = value["boot"].text() == "iso" ? Boot::iso : Boot::image,
                  .volumes = set_of(value["volumes"]),
                  .task = value["task"].text(),
                  .install_media = value["installMedia"].text()};
  for (const auto& [name, nic, mark] : value["nics"].entries()) {
    record.nics[name] = {number(nic["slot"]), nic["mac"].text(),
                         Ipv4::parse(nic["address"].text())};
  }
  for (const auto& [name, disk, mark] : value["disks"].entries()) {
    record.disks[name] = {number(disk["slot"]), disk["storage"].text(), disk["requested"].is_true(),
                          disk["use"].text()};
  }
  for (const auto& [key, parts, mark] : value["options"].entries()) {
    record.options[key] = set_of(parts);
  }
  if (value.contains("seed")) record.seed = stored_file_from(value["seed"]);
  record.seeded_nics = settings_of(value["seededNics"]);
  record.memberships.ha = settings_of(value["ha"]);
  for (const Value::Entry& job : value["replication"].entries())
    record.memberships.replication[job.key] = settings_of(job.value);
  return record;
}

}  // namespace slipway::vm
