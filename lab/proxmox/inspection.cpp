// The simulator's read-only side, for tests and for the lab.

#include <algorithm>

#include "base/digest.hpp"
#include "base/text.hpp"
#include "lab/proxmox/cluster.hpp"

namespace slipway::lab::proxmox {
namespace {

VmView view_of(const Cluster& cluster, const Vm& vm) {
  VmView view{.vmid = vm.vmid,
              .name = value_or(vm.config, "name"),
              .host = vm.host,
              .pool = cluster.access.pool_of(vm.vmid),
              .is_running = vm.is_running(),
              .is_template = vm.is_template(),
              .config = vm.config,
              .pending = vm.pending,
              .starts = vm.starts};
  for (const auto& entry : vm.pending_deletes) view.pending[entry.first] = "";
  return view;
}

Value as_value(const Settings& settings) {
  Value map = Value::map();
  for (const auto& [key, value] : settings) map.set(key, value);
  return map;
}

void add_storages(Cluster& cluster, Value& all) {
  for (const auto& [name, storage] : cluster.storages) {
    all.at("storages")
        .set(name, Value::map({{"content", Value::strings(storage.content)},
                               {"nodes", Value::strings(storage.nodes)},
                               {"disabled", storage.is_disabled}}));
    for (const auto& [host, shelf] : storage.shelves) {
      for (const auto& [file, stored] : shelf) {
        const std::string id = name + ":" + file;
        const std::string key = host.empty() ? id : host + "/" + id;
        if (parse_volume(cluster, id).content == "images") {
          all.at("volumes").set(key, stored.volume->size);
        } else {
          all.at("files").set(key, sha256_hex(stored.volume->image));
        }
      }
    }
  }
}

void add_access(const AccessControl& access, Value& all) {
  for (const auto& [id, pool] : access.pools) {
    all.at("pools").set(
        id,
        Value::map({{"comment", pool.comment},
                    {"storages", Value::strings({pool.storages.begin(), pool.storages.end()})}}));
  }
  for (const auto& [id, user] : access.users) all.at("users").set(id, as_value(user.fields));
  for (const auto& [id, token] : access.tokens) all.at("tokens").set(id, as_value(token.fields));
  for (const auto& [id, names] : access.roles) {
    if (access.built_in_roles.contains(id)) continue;
    all.at("roles").set(id, Value::strings({names.begin(), names.end()}));
  }
  for (const auto& [key, propagate] : access.acls) {
    all.at("acls").set(join({key.path, key.subject, key.role}, " "), propagate);
  }
}

}  // namespace

Value Simulator::snapshot() const {
  Value all;
  for (const std::string& part :
       split_list("vms volumes files storages pools users roles acls tokens ha")) {
    all.set(part, Value::map());
  }
  for (const auto& [vmid, vm] : cluster_->vms) {
    const VmView view = view_of(*cluster_, vm);
    all.at("vms").set(vm.id(), Value::map({{"host", view.host},
                                           {"pool", view.pool},
                                           {"running", view.is_running},
                                           {"config", as_value(view.config)},
                                           {"pending", as_value(view.pending)}}));
  }
  for (const auto& [vmid, resource] : cluster_->ha) {
    all.at("ha").set(std::to_string(vmid), resource.state);
  }
  add_storages(*cluster_, all);
  add_access(cluster_->access, all);
  return all;
}

const ClusterSetup& Simulator::setup() const { return cluster_->setup; }

bool Simulator::is_host_up(const std::string& host) const { return cluster_->is_up(host); }

std::vector<VmView> Simulator::vms() const {
  std::vector<VmView> views;
  for (const auto& [vmid, vm] : cluster_->vms) {
    if (!vm.is_container) views.push_back(view_of(*cluster_, vm));
  }
  return views;
}

std::optional<VmView> Simulator::find_vm(int vmid) const {
  const auto found = cluster_->vms.find(vmid);
  if (found == cluster_->vms.end() || found->second.is_container) return std::nullopt;
  return view_of(*cluster_, found->second);
}

std::optional<VmView> Simulator::find_vm(const std::string& name) const {
  for (const auto& [vmid, vm] : cluster_->vms) {
    if (!vm.is_container && value_or(vm.config, "name") == name) return view_of(*cluster_, vm);
  }
  return std::nullopt;
}

Guest* Simulator::guest(int vmid) const {
  const auto found = cluster_->vms.find(vmid);
  return found == cluster_->vms.end() ? nullptr : found->second.guest.get();
}

std::shared_ptr<Volume> Simulator::find_volume(const std::string& host,
                                               const std::string& volume_id) const {
  return proxmox::find_volume(*cluster_, host, volume_id);
}

std::vector<TaskView> Simulator::tasks() const {
  std::vector<TaskView> views;
  views.reserve(cluster_->tasks.size());
  for (const Task& task : cluster_->tasks) {
    views.push_back(
        {task.upid, task.work.type, task.work.id, task.host, task.exit_status, task.log});
  }
  return views;
}

bool Simulator::has_running_tasks() const {
  return std::ranges::any_of(cluster_->running_tasks, &Task::is_running);
}

}  // namespace slipway::lab::proxmox
