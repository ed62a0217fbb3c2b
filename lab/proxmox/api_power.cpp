#include "lab/proxmox/vm.hpp"

namespace slipway::lab::proxmox {
namespace {

Value current_status(Call& call) {
  const Vm& vm = call.vm();
  Value status = live_status(call.cluster, vm);
  status.set("qmpstatus",
             vm.is_running() && !vm.pause.empty() ? Value(vm.pause) : status["status"]);
  status.set("ha", Value::map({{"managed", is_ha_managed(call.cluster, vm.vmid) ? 1 : 0}}));
  if (const auto ha = call.cluster.ha.find(vm.vmid); ha != call.cluster.ha.end()) {
    const bool is_taken_up = call.cluster.clock.elapsed() >= ha->second.taken_up_at;
    status.at("ha").set("state", is_taken_up ? Value(ha->second.state) : Value());
  }
  if (value_or(call.cluster.properties("agent", value_or(vm.config, "agent")), "enabled") == "1") {
    status.set("agent", 1);
  }
  return status;
}

Value start(Call& call) {
  call.require_root_for({"force-cpu", "migratedfrom", "migration_network", "migration_type",
                         "nets-host-mtu", "stateuri", "targetstorage", "with-conntrack-state"});
  if (is_ha_managed(call.cluster, call.vmid())) return spawn_ha_request(call, "hastart", "started");
  return spawn_start(call);
}

void cut_power(Cluster& cluster, Vm& vm) {
  vm.guest.reset();
  if (cluster.has_quorum()) apply_pending(cluster, vm);
}

Value stop(Call& call) {
  Cluster& cluster = call.cluster;
  call.require_root_for({"keepActive", "migratedfrom"});
  if (is_ha_managed(cluster, call.vmid())) {
    if (call.flag("overrule-shutdown")) {
      reject("overrule-shutdown", "Not applicable for HA resources.");
    }
    return spawn_ha_request(call, "hastop", "stopped");
  }
  for (Task* task : cluster.running_tasks) {
    if (call.flag("overrule-shutdown") && task->work.type == "qmshutdown" &&
        task->work.id == call.text("vmid")) {
      interrupt_task(cluster, *task);
    }
  }
  return spawn(call, {.type = "qmstop",
                      .id = call.text("vmid"),
                      .duration = durations::stop,
                      .locked_vm = call.vmid(),
                      .finish = [call](Task&) {
                        const Vm& vm = call.vm();
                        if (vm.is_running()) cut_power(call.cluster, call.unlocked_vm());
                      }});
}

/// Presses the power button, and waits for the guest or the call's timeout.
Work graceful_stop(const Call& call, const std::string& type) {
  const Duration timeout = number_or(call.parameters, "timeout", 60) * 1s;
  return {.type = type,
          .id = call.text("vmid"),
          .locked_vm = call.vmid(),
          .begin =
              [call](Task&) {
                if (call.vm().is_running()) call.unlocked_vm().guest->request_shutdown();
              },
          .is_ready =
              [call, timeout](Task& task) {
                const Vm& vm = call.vm();
                if (!vm.is_running() || vm.guest->has_powered_off()) return true;
                if (call.cluster.clock.elapsed() < *task.locked_at + timeout) return false;
                if (!call.flag("forceStop")) fail("VM quit/powerdown failed - got timeout");
                task.log.emplace_back("VM quit/powerdown failed - terminating now with SIGTERM");
                return true;
              },
          .finish = [call](Task&) { cut_power(call.cluster, call.vm()); }};
}

Value shutdown(Call& call) {
  call.require_root_for({"keepActive"});
  if (is_ha_managed(call.cluster, call.vmid())) return spawn_ha_request(call, "hastop", "stopped");
  if (const auto vm = call.cluster.vms.find(call.vmid());
      vm != call.cluster.vms.end() && vm->second.is_running() && vm->second.pause == "paused") {
    if (!call.flag("forceStop")) fail("VM is paused - cannot shutdown");
    return stop(call);
  }
  return spawn(call, graceful_stop(call, "qmshutdown"));
}

void require_running(const Call& call) {
  const auto vm = call.cluster.vms.find(call.vmid());
  if (vm == call.cluster.vms.end() || vm->second.host != call.node || !vm->second.is_running()) {
    fail("VM " + call.text("vmid") + " not running");
  }
}

Value reboot(Call& call) {
  require_running(call);
  Work work = graceful_stop(call, "qmreboot");
  work.finish = [call](Task&) {
    cut_power(call.cluster, call.vm());
    // The event daemon starts it again in a task of its own, after this one has ended.
    Call daemon = daemon_call(call.cluster, call.vm());
    daemon.is_by_hand = call.is_by_hand;
    spawn_start(daemon);
  };
  return spawn(call, std::move(work));
}

Value reset(Call& call) {
  require_running(call);
  return spawn(call, {.type = "qmreset",
                      .id = call.text("vmid"),
                      .locked_vm = call.vmid(),
                      .finish = [call](Task&) {
                        require_running(call);
                        // The same QEMU process goes on, so pending changes stay pending.
                        Vm& vm = call.unlocked_vm();
                        vm.guest.reset();
                        vm.guest = call.cluster.power_on(vm.hardware);
                      }});
}

Value resume(Call& call) {
  require_running(call);
  return spawn(call, {.type = "qmresume",
                      .id = call.text("vmid"),
                      .locked_vm = call.vmid(),
                      .finish = [call](Task&) {
                        call.vm().pause.clear();
                        refresh_hardware(call.cluster, call.vm());
                      }});
}

}  // namespace

Routes power_routes() {
  const std::string status = vm_path + "/status/";
  const std::string power = "/vms/{vmid} VM.PowerMgmt";
  return {
      {"GET", status + "current", "", "/vms/{vmid} VM.Audit", current_status},
      {"POST", status + "start",
       "force-cpu:text machine:text#machine migratedfrom:text#node migration_network:text#cidr "
       "migration_type:text(secure|insecure) "
       "nets-host-mtu:text~net[0-9]+=[0-9]+(,net[0-9]+=[0-9]+)* "
       "skiplock:bool stateuri:text[..128] targetstorage:text#storage-pair-list timeout:int[0..] "
       "9/with-conntrack-state:bool",
       power, start},
      {"POST", status + "stop",
       "keepActive:bool migratedfrom:text#node overrule-shutdown:bool skiplock:bool "
       "timeout:int[0..]",
       power, stop},
      {"POST", status + "shutdown", "forceStop:bool keepActive:bool skiplock:bool timeout:int[0..]",
       power, shutdown},
      {"POST", status + "reboot", "timeout:int[0..]", power, reboot},
      {"POST", status + "reset", "skiplock:bool", power, reset},
      {"POST", status + "resume", "nocheck:bool skiplock:bool", power, resume},
  };
}

}  // namespace slipway::lab::proxmox
