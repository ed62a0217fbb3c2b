// Backup jobs, which the lab only lists, and replication, which copies a VM's disks once.

#include <fmt/core.h>

#include "base/random.hpp"
#include "base/text.hpp"
#include "lab/proxmox/jobs.hpp"
#include "lab/proxmox/vm.hpp"

namespace slipway::lab::proxmox {
namespace {

Value list_backup_jobs(Call& call) {
  Value list = Value::list();
  for (const auto& [id, job] : call.cluster.backup_jobs)
    list.push(row_of(job).set("type", "vzdump"));
  return list;
}

Value add_backup_job(Call& call) {
  call.cluster.require_quorum();
  call.parameters.emplace("id", random_uuid());
  if (!call.cluster.backup_jobs.emplace(call.text("id"), call.parameters).second)
    fail("Job '" + call.text("id") + "' already exists");
  return {};
}

int guest_of_job(const Call& call) {
  const int vmid = static_cast<int>(parse_int(split(call.text("id"), '-').front()).value_or(0));
  if (call.cluster.setup.major < 9) {
    call.require("/storage", "Datastore.Allocate");
  } else {
    call.require(fmt::format("/vms/{}", vmid), "VM.Replicate");
  }
  return vmid;
}

std::vector<VolumeName> replicated_volumes(Cluster& cluster, const Vm& vm) {
  std::vector<VolumeName> volumes;
  for (const auto& [key, drive] : volumes_of(cluster, vm.config)) {
    VolumeName volume = parse_volume(cluster, drive.at("file"));
    const Storage& storage = storage_named(cluster, volume.storage);
    if (is_cdrom(drive) || storage.shared || value_or(drive, "replicate") == "0") continue;
    if (storage.type != "zfspool")
      fail("missing replicate feature on volume '" + volume.id() + "'");
    volumes.push_back(std::move(volume));
  }
  return volumes;
}

Value list_replication_jobs(Call& call) {
  Value list = Value::list();
  for (const auto& [id, job] : call.cluster.replication_jobs) {
    if (!call.may(fmt::format("/vms/{}", job.vmid), "VM.Audit")) continue;
    list.push(row_of(job.settings)
                  .set("guest", job.vmid)
                  .set("jobnum", parse_int(split(id, '-').back()).value_or(0)));
  }
  return list;
}

Value add_replication_job(Call& call) {
  Cluster& cluster = call.cluster;
  const int vmid = guest_of_job(call);
  const std::string target = call.text("target");
  if (!cluster.vms.contains(vmid)) fail(fmt::format("Guest '{}' does not exist.", vmid));
  if (cluster.find_host(target) == nullptr) fail("Target '" + target + "' does not exist.");
  const Vm& vm = cluster.vms.at(vmid);
  if (call.parameters.emplace("source", vm.host).first->second != vm.host) {
    fail(fmt::format("Source '{}' does not match current node of guest '{}' ({})",
                     call.text("source"), vmid, vm.host));
  }
  if (target == vm.host) fail("Source and target must not be identical");
  const std::vector<VolumeName> volumes = replicated_volumes(cluster, vm);
  if (volumes.empty()) fail("No replicatable volumes found");
  cluster.require_quorum();
  if (!cluster.replication_jobs.emplace(call.text("id"), ReplicationJob{vmid, call.parameters})
           .second)
    fail("replication job '" + call.text("id") + "' already exists");
  for (const VolumeName& volume : volumes) {
    Storage& storage = storage_named(cluster, volume.storage);
    StoredVolume copy = storage.shelf(vm.host).at(volume.name);
    copy.volume = std::make_shared<Volume>(*copy.volume);
    // A copy of another disk of that name has no snapshot in common, and is not overwritten.
    storage.shelf(target).emplace(volume.name, std::move(copy));
  }
  return {};
}

Value remove_replication_job(Call& call) {
  guest_of_job(call);
  call.cluster.require_quorum();
  auto& jobs = call.cluster.replication_jobs;
  if (call.flag("force")) {
    jobs.erase(call.text("id"));
    return {};
  }
  const auto job = jobs.find(call.text("id"));
  if (job == jobs.end()) fail("no such job '" + call.text("id") + "'");
  job->second.settings["remove_job"] = call.flag("keep") ? "local" : "full";
  job->second.removed_at = call.cluster.clock.elapsed();
  return {};
}

}  // namespace

Value row_of(const Settings& settings) {
  Value row = Value::map();
  for (const auto& [key, value] : settings) {
    const bool is_number = is_one_of(
        key, {"all", "disable", "enabled", "failback", "max_relocate", "max_restart", "strict"});
    row.set(key, is_number ? Value::maybe(parse_int(value)) : Value(value));
  }
  return row;
}

void strike_from_lists(std::map<std::string, Settings>& entries, const std::string& key,
                       const std::string& item) {
  for (auto& [id, entry] : entries) {
    if (!entry.contains(key)) continue;
    std::vector<std::string> items = split_list(entry.at(key));
    std::erase(items, item);
    entry[key] = join(items, ",");
  }
  std::erase_if(entries,
                [&](const auto& entry) { return value_or(entry.second, key, "-").empty(); });
}

void require_no_replication(const Cluster& cluster, int vmid) {
  for (const auto& [id, job] : cluster.replication_jobs) {
    if (job.vmid != vmid) continue;
    fail(fmt::format("There is a replication job '{}' for guest '{}' - Please remove that first.",
                     id, vmid));
  }
}

void purge_vmid(Cluster& cluster, int vmid) {
  std::erase_if(cluster.replication_jobs, [&](const auto& job) { return job.second.vmid == vmid; });
  strike_from_lists(cluster.backup_jobs, "vmid", std::to_string(vmid));
  if (cluster.ha.erase(vmid) > 0)
    strike_from_lists(cluster.ha_rules, "resources", fmt::format("vm:{}", vmid));
}

void run_replication(Cluster& cluster) {
  const Duration delay = cluster.setup.pace == Pace::real ? 1min : 1s;
  std::erase_if(cluster.replication_jobs, [&](const auto& entry) {
    const ReplicationJob& job = entry.second;
    if (!job.removed_at || cluster.clock.elapsed() - *job.removed_at < delay) return false;
    if (job.settings.at("remove_job") != "full") return true;
    const std::string& target = job.settings.at("target");
    if (!cluster.is_up(target)) return false;
    if (cluster.vms.at(job.vmid).host == target) return true;
    for (auto& [name, storage] : cluster.storages) {
      if (storage.type != "zfspool") continue;
      std::erase_if(storage.shelf(target), [&](const auto& volume) {
        return volume.first.starts_with(fmt::format("vm-{}-", job.vmid));
      });
    }
    return true;
  });
}

Routes job_routes() {
  const std::string id = "id:!text~[1-9][0-9]{2,8}-[0-9]{1,9} ";
  return {
      {"GET", "/cluster/backup", "", "/ Sys.Audit", list_backup_jobs},
      {"POST", "/cluster/backup",
       "all:bool comment:text[..512] enabled:bool id:text#configid pool:text schedule:text[..128] "
       "storage:text#storage vmid:text#vmid-list",
       "/ Sys.Modify", add_backup_job},
      {"GET", "/cluster/replication", "", "", list_replication_jobs},
      {"POST", "/cluster/replication",
       id + "comment:text[..4096] disable:bool rate:real[1..] schedule:text[..128] "
            "source:text#node target:!text#node type:!text(local)",
       "", add_replication_job},
      {"DELETE", "/cluster/replication/{id}", id + "force:bool keep:bool", "",
       remove_replication_job},
  };
}

}  // namespace slipway::lab::proxmox
