// Creating and destroying VMs.

#include <fmt/core.h>

#include "base/random.hpp"
#include "base/text.hpp"
#include "lab/proxmox/jobs.hpp"
#include "lab/proxmox/vm.hpp"

namespace slipway::lab::proxmox {
namespace {

void write_new_config(const Call& call, const Settings& settings, std::vector<std::string>& created,
                      Task& task) {
  Cluster& cluster = call.cluster;
  Vm& vm = call.vm();
  require_writable_config(cluster, vm);
  Vm draft{.vmid = vm.vmid, .host = vm.host};
  Settings& config = draft.config;
  for (const auto& [key, value] : settings) {
    const std::size_t made_before = created.size();
    std::string stored =
        is_drive_key(key) ? realise_drive(call, draft, key, value, created) : value;
    if (created.size() > made_before) {
      task.log.push_back(key + ": successfully created disk '" + stored + "'");
    }
    if (!stored.empty()) config[key] = std::move(stored);
  }
  // From 9.2. The VM is in no pool yet, so a grant on its pool does not count.
  if (cluster.setup.major >= 9 && config.contains("tags") &&
      !call.may(vm.acl_path(), "VM.Config.Options"))
    fail("403 Permission check failed (" + vm.acl_path() + ", VM.Config.Options)");
  config.emplace("boot", print_boot_order(default_boot_order(cluster, config)));
  config.emplace("smbios1", "uuid=" + random_uuid());
  config.emplace("vmgenid", random_uuid());
  config["meta"] = fmt::format("creation-qemu={},ctime={}",
                               cluster.setup.major == 8 ? "9.2.0" : "10.1.2", cluster.unix_time());
  if (draft.is_template()) convert_disks_to_base(cluster, draft);
  vm.config = std::move(config);
  if (const auto pool = cluster.access.pools.find(call.text("pool"));
      pool != cluster.access.pools.end()) {
    pool->second.vms.insert(vm.vmid);
  }
}

Value create_vm(Call& call) {
  Cluster& cluster = call.cluster;
  cluster.require_quorum();
  if (call.has("pool") && !cluster.access.pools.contains(call.text("pool"))) {
    forbid("pool '" + call.text("pool") + "' does not exist");
  }
  if (call.flag("ha-managed")) call.require("/", "Sys.Console");
  if (call.flag("start") && cluster.setup.major >= 9) call.require_on_vm("VM.PowerMgmt");
  if (!call.may("/vms/" + call.text("vmid"), "VM.Allocate") &&
      !(call.has("pool") && call.may("/pool/" + call.text("pool"), "VM.Allocate"))) {
    forbid();
  }
  if (call.has("archive")) fail("the lab has no backups to restore");
  const Settings settings = checked_settings(call, true);

  const int vmid = call.vmid();
  const std::string prefix = fmt::format("unable to create VM {} - ", vmid);
  maybe_steal_vmid(call, vmid);
  if (const auto taken = cluster.vms.find(vmid); taken != cluster.vms.end()) {
    fail(fmt::format("{}{} {} already exists on node '{}'", prefix,
                     taken->second.is_container ? "CT" : "VM", vmid, taken->second.host));
  }
  cluster.vms[vmid] = {.vmid = vmid, .host = call.node, .config = {{"lock", "create"}}};

  const auto created = std::make_shared<std::vector<std::string>>();
  Work work{.type = "qmcreate",
            .id = call.text("vmid"),
            .duration = durations::configure,
            .locked_vm = vmid,
            .error_prefix = prefix};
  plan_disk_work(cluster, settings, work);
  work.finish = [call, settings, created](Task& task) {
    write_new_config(call, settings, *created, task);
    if (call.flag("ha-managed")) {
      call.cluster.ha[call.vmid()] = {call.flag("start") ? "started" : "stopped"};
    } else if (call.flag("start")) {
      spawn_start(call);
    }
  };
  work.undo = [call, created] {
    discard_volumes(call.cluster, call.node, *created);
    call.cluster.vms.erase(call.vmid());
  };
  return spawn(call, std::move(work));
}

void check_destroyable(const Call& call) {
  const Vm& vm = call.vm();
  if (value_or(vm.config, "protection") == "1") {
    fail("can't remove VM " + vm.id() + " - protection mode enabled");
  }
  if (call.cluster.ha.contains(vm.vmid) && !call.flag("purge")) {
    fail("unable to remove VM " + vm.id() + " - used in HA resources and purge parameter not set.");
  }
  if (!call.flag("purge")) require_no_replication(call.cluster, vm.vmid);
  if (vm.is_running()) fail("VM " + vm.id() + " is running - destroy failed");
}

std::set<std::string> owned_volumes(const Call& call, const Vm& vm) {
  Cluster& cluster = call.cluster;
  std::set<std::string> ids;
  for (const Settings* config : {&vm.config, &vm.pending}) {
    for (const auto& [key, drive] : volumes_of(cluster, *config)) ids.insert(drive.at("file"));
  }
  for (auto& [name, storage] : cluster.storages) {
    if (!call.flag("destroy-unreferenced-disks") || !storage.is_enabled_on(vm.host)) continue;
    for (const auto& entry : storage.shelf(vm.host)) ids.insert(name + ":" + entry.first);
  }
  std::erase_if(ids, [&](const auto& id) { return parse_volume(cluster, id).owner != vm.vmid; });
  return ids;
}

void remove_vm(const Call& call, Task& task) {
  Cluster& cluster = call.cluster;
  check_destroyable(call);
  const Vm& vm = call.unlocked_vm();
  require_writable_config(cluster, vm);
  const std::set<std::string> volumes = owned_volumes(call, vm);
  for (const std::string& id : volumes) {
    if (!has_linked_clones(cluster, vm.host, id)) continue;
    fail("base volume '" + id + "' is still in use by linked cloned");
  }
  for (const std::string& id : volumes) {
    try {
      free_volume(cluster, vm.host, id);
    } catch (const ApiError& error) {
      task.warn("Could not remove disk '" + id + "', check manually: " + error.what());
    }
  }
  cluster.access.forget_vm(call.vmid());
  if (call.flag("purge")) purge_vmid(cluster, call.vmid());
  cluster.vms.erase(call.vmid());
}

Value destroy_vm(Call& call) {
  check_destroyable(call);
  return spawn(call, {.type = "qmdestroy",
                      .id = call.text("vmid"),
                      .duration = durations::destroy,
                      .locked_vm = call.vmid(),
                      .finish = [call](Task& task) { remove_vm(call, task); }});
}

}  // namespace

void maybe_steal_vmid(const Call& call, int vmid) {
  Cluster& cluster = call.cluster;
  if (call.is_by_hand || cluster.faults.stolen_vmids <= 0 || cluster.vms.contains(vmid)) return;
  --cluster.faults.stolen_vmids;
  cluster.vms[vmid] = {.vmid = vmid,
                       .host = call.node,
                       .config = {{"name", "someone-elses"}, {"smbios1", "uuid=" + random_uuid()}}};
}

Routes lifecycle_routes() {
  return {
      {"POST", "/nodes/{node}/qemu",
       config_words() + "vmid:!" + vmid_rule +
           " archive:text[..255] bwlimit:int[0..] force:bool^archive 9/ha-managed:bool "
           "import-working-storage:text#storage live-restore:bool pool:text#pool start:bool "
           "storage:text#storage unique:bool^archive",
       "", create_vm},
      {"DELETE", vm_path, "destroy-unreferenced-disks:bool purge:bool skiplock:bool",
       "/vms/{vmid} VM.Allocate", destroy_vm},
  };
}

}  // namespace slipway::lab::proxmox
