// High availability: the list of resources, and a manager that acts on requests a little later.

#include <algorithm>

#include "base/text.hpp"
#include "lab/proxmox/jobs.hpp"
#include "lab/proxmox/vm.hpp"

namespace slipway::lab::proxmox {
namespace {

Duration manager_round(const Cluster& cluster) {
  return cluster.setup.pace == Pace::real ? durations::ha_round : 1s;
}

int vmid_in(const Call& call) {
  const std::string id = call.text("sid");
  return static_cast<int>(parse_int(id.substr(id.find(':') + 1)).value_or(0));
}

Value describe_ha_resource(int vmid, const HaResource& resource) {
  return row_of(resource.settings)
      .set("sid", "vm:" + std::to_string(vmid))
      .set("type", "vm")
      .set("state", resource.state);
}

Value list_resources(Call& call) {
  Value list = Value::list();
  for (const auto& [vmid, resource] : call.cluster.ha) {
    if (call.text("type") != "ct") list.push(describe_ha_resource(vmid, resource));
  }
  return list;
}

Value get_resource(Call& call) {
  const auto found = call.cluster.ha.find(vmid_in(call));
  if (found == call.cluster.ha.end()) fail("no such resource '" + call.text("sid") + "'");
  return describe_ha_resource(found->first, found->second);
}

Value add_resource(Call& call) {
  Cluster& cluster = call.cluster;
  cluster.require_quorum();
  const int vmid = vmid_in(call);
  const std::string id = "vm:" + std::to_string(vmid);
  if (!cluster.vms.contains(vmid)) fail("resource '" + id + "' does not exist in cluster");
  if (cluster.ha.contains(vmid)) {
    fail("create resource failed: resource ID '" + id + "' already defined");
  }
  const std::string state = value_or(call.parameters, "state", "started");
  cluster.ha[vmid] = {.state = state == "enabled" ? "started" : state,
                      .requested_at = cluster.clock.elapsed(),
                      .settings = call.parameters,
                      .taken_up_at = cluster.clock.elapsed() + manager_round(cluster)};
  cluster.ha[vmid].settings.erase("state");
  return {};
}

Value remove_resource(Call& call) {
  call.cluster.require_quorum();
  if (call.cluster.ha.erase(vmid_in(call)) == 0) {
    fail("cannot delete service '" + call.text("sid") + "', not HA managed!");
  }
  if (call.text("purge") != "0")
    strike_from_lists(call.cluster.ha_rules, "resources", "vm:" + std::to_string(vmid_in(call)));
  return {};
}

Value list_groups(Call& call) {
  if (call.cluster.setup.major >= 9) {
    fail("cannot index groups: ha groups have been migrated to rules");
  }
  return Value::list();
}

Value list_rules(Call& call) {
  Value list = Value::list();
  for (const auto& [id, rule] : call.cluster.ha_rules) {
    const bool is_named = is_one_of(call.text("resource"), split_list(rule.at("resources")));
    if (value_or(call.parameters, "type", rule.at("type")) == rule.at("type") &&
        (is_named || !call.has("resource"))) {
      list.push(row_of(rule));
    }
  }
  return list;
}

/// The manager here does not obey them.
Value add_rule(Call& call) {
  call.cluster.require_quorum();
  if (!call.cluster.ha_rules.emplace(call.text("rule"), call.parameters).second)
    fail("create ha rule failed: HA rule '" + call.text("rule") + "' already defined");
  return {};
}

bool has_task(const Cluster& cluster, const Vm& vm) {
  return std::ranges::any_of(cluster.running_tasks,
                             [&](const Task* task) { return task->work.id == vm.id(); });
}

void manage(Cluster& cluster, Vm& vm, HaResource& resource) {
  const Duration now = cluster.clock.elapsed();
  const bool is_paced = cluster.setup.pace == Pace::real;
  if (const Host* host = cluster.find_host(vm.host); !cluster.is_up(vm.host)) {
    if (is_paced && host != nullptr && now - host->changed_at < durations::ha_fencing) return;
    resource.target = std::ranges::find_if(cluster.hosts, &Host::is_up)->name;
  } else if (has_task(cluster, vm) || now - resource.requested_at < manager_round(cluster)) {
    return;
  }
  if (cluster.is_up(resource.target)) {
    move_vm(cluster, vm, std::exchange(resource.target, ""));
    refresh_hardware(cluster, vm);
  }
  if (resource.state != "started") {
    vm.guest.reset();
  } else if (!vm.is_running()) {
    resource.requested_at = now;
    spawn_start(daemon_call(cluster, vm));
  }
}

}  // namespace

bool is_ha_managed(const Cluster& cluster, int vmid) {
  return cluster.ha.contains(vmid) && cluster.ha.at(vmid).state != "ignored";
}

std::string spawn_ha_request(const Call& call, const std::string& type, const std::string& state,
                             const std::string& target) {
  return spawn(call, {.type = type, .id = call.text("vmid"), .finish = [=](Task&) {
                        call.cluster.require_quorum();
                        if (!is_ha_managed(call.cluster, call.vmid())) fail("no such resource");
                        HaResource& resource = call.cluster.ha[call.vmid()];
                        const Duration now = call.cluster.clock.elapsed();
                        if (type == "hastop" && now < resource.taken_up_at) return;
                        resource = {state, target, now, resource.settings, resource.taken_up_at};
                      }});
}

void run_ha_manager(Cluster& cluster) {
  if (!cluster.has_quorum()) return;
  for (auto& [vmid, resource] : cluster.ha) {
    const auto vm = cluster.vms.find(vmid);
    if (vm == cluster.vms.end() || vm->second.is_container || resource.state == "ignored") continue;
    manage(cluster, vm->second, resource);
  }
}

Routes ha_routes(int major) {
  const std::string resources = "/cluster/ha/resources";
  Routes all = {
      {"GET", resources, "type:text(ct|vm)", "/ Sys.Audit", list_resources},
      {"POST", resources,
       "sid:!text#ha-id comment:text[..4096] 9/failback:bool group:text#configid "
       "max_relocate:int[0..] max_restart:int[0..] type:text(ct|vm) "
       "state:text(started|stopped|enabled|disabled|ignored)",
       "/ Sys.Console", add_resource},
      {"GET", resources + "/{sid}", "sid:!text#ha-id", "/ Sys.Audit", get_resource},
      {"DELETE", resources + "/{sid}", "sid:!text#ha-id 9/purge:bool", "/ Sys.Console",
       remove_resource},
      {"GET", "/cluster/ha/groups", "", "/ Sys.Audit", list_groups},
  };
  if (major >= 9) {
    all.push_back({"GET", "/cluster/ha/rules",
                   "resource:text type:text(node-affinity|resource-affinity)", "/ Sys.Audit",
                   list_rules});
    all.push_back({"POST", "/cluster/ha/rules",
                   "affinity:text(positive|negative) comment:text[..4096] disable:bool nodes:text "
                   "resources:!text#ha-sid-list rule:!text#configid strict:bool "
                   "type:!text(node-affinity|resource-affinity)",
                   "/ Sys.Console", add_rule});
  }
  return all;
}

}  // namespace slipway::lab::proxmox
