#include "lab/proxmox/call.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace slipway::lab::proxmox {

int Call::vmid(const std::string& key) const {
  return static_cast<int>(number_or(parameters, key, 0));
}

Vm& Call::unlocked_vm() const {
  Vm& found = vm();
  if (!flag("skiplock")) found.require_unlocked();
  return found;
}

bool Call::may(const std::string& path, const std::string& privileges) const {
  const Privileges held = cluster.access.privileges(user, path);
  return std::ranges::any_of(split(privileges, '|'),
                             [&](const std::string& name) { return held.contains(name); });
}

void Call::require(const std::string& path, const std::string& privileges) const {
  if (!may(path, privileges)) forbid(path + ", " + privileges);
}

void Call::require_on_vm(const std::string& privileges) const {
  if (has("pool") && may("/pool/" + text("pool"), privileges)) return;
  require("/vms/" + text("vmid"), privileges);
}

void Call::require_root_for(const std::vector<std::string>& keys) const {
  for (const std::string& key : keys) {
    if (has(key) && text(key) != "0" && !is_root()) reject(key, "Only root may use this option.");
  }
}

void Call::require_volume_access(const VolumeName& volume) const {
  const std::string path = "/storage/" + volume.storage;
  if (may(path, "Datastore.Allocate")) return;
  if (is_one_of(volume.content, {"iso", "vztmpl", "import"})) {
    require(path, "Datastore.AllocateSpace|Datastore.Audit");
  } else if (volume.owner == 0) {
    require(path, "Datastore.Allocate");
  } else if (volume.owner != vmid()) {
    require(path, "Datastore.Audit");
    require("/vms/" + std::to_string(volume.owner), "VM.Config.Disk");
  }
}

void require_user_config(const Cluster& cluster, const std::string& action) {
  if (!cluster.has_quorum()) fail(action + " failed: cfs-lock 'file-user_cfg' error: no quorum!");
}

Value typed_value(const Rules& rules, const std::string& key, const std::string& value) {
  const Rule* rule = find_rule(rules, key);
  const auto number = parse_int(value);
  return rule != nullptr && rule->type != "text" && number ? Value(*number) : Value(value);
}

}  // namespace slipway::lab::proxmox
