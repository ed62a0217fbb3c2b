#include "base/encoding.hpp"
#include "base/text.hpp"
#include "lab/proxmox/vm.hpp"

namespace slipway::lab::proxmox {
namespace {

/// Fails unless the VM's agent answers.
Vm& reach_agent(const Call& call, const std::string& command) {
  Cluster& cluster = call.cluster;
  Vm& vm = call.vm();
  if (value_or(cluster.properties("agent", value_or(vm.config, "agent")), "enabled") != "1") {
    fail("No QEMU guest agent configured");
  }
  if (!vm.is_running()) fail("VM " + vm.id() + " is not running");
  if (!vm.hardware.has_agent_port || !vm.guest->agent_interfaces() ||
      cluster.clock.elapsed() - vm.started_at < cluster.faults.agent_delay) {
    fail("QEMU guest agent is not running");
  }
  if (cluster.faults.agent_timeouts > 0) {
    --cluster.faults.agent_timeouts;
    fail("VM " + vm.id() + (cluster.setup.major == 8 ? " qmp" : " qga") + " command 'guest-" +
         command + "' failed - got timeout");
  }
  return vm;
}

Value ping(Call& call) {
  reach_agent(call, "ping");
  return Value::map({{"result", Value::map()}});
}

Value interfaces(Call& call) {
  const auto all = reach_agent(call, "network-get-interfaces").guest->agent_interfaces();
  Value list = Value::list();
  for (const GuestInterface& interface : *all) {
    Value row = Value::map({{"name", interface.name}, {"hardware-address", interface.mac}});
    for (const Cidr& cidr : interface.addresses) {
      row.at("ip-addresses")
          .push(Value::map({{"ip-address", cidr.address.str()},
                            {"ip-address-type", "ipv4"},
                            {"prefix", cidr.prefix}}));
    }
    if (!interface.addresses.empty() && interface.name != "lo") {
      row.at("ip-addresses")
          .push(Value::map({{"ip-address", "fe80::be24:11ff:fe00:" + std::to_string(list.size())},
                            {"ip-address-type", "ipv6"},
                            {"prefix", 64}}));
    }
    list.push(std::move(row));
  }
  return Value::map({{"result", list}});
}

Value exec(Call& call) {
  Vm& vm = reach_agent(call, "exec");
  const std::vector<std::string> command = split(call.text("command"), '\0');
  const auto result = command.empty() ? std::nullopt : vm.guest->agent_run(command);
  if (!result) {
    fail(
        "Agent error: Guest agent command failed, error was 'Failed to execute child process "
        "(No such file or directory)'");
  }
  const std::int64_t pid = vm.agent_commands.empty() ? 900 : vm.agent_commands.rbegin()->first + 1;
  vm.agent_commands[pid] = *result;
  return Value::map({{"pid", pid}});
}

Value exec_status(Call& call) {
  // The agent forgets a command once it has reported its end.
  const auto command =
      reach_agent(call, "exec-status").agent_commands.extract(number_or(call.parameters, "pid", 0));
  if (command.empty()) fail("Agent error: PID " + call.text("pid") + " does not exist");
  const GuestCommandResult& result = command.mapped();
  Value status = Value::map({{"exited", 1}, {"exitcode", result.exit_code}});
  if (!result.output.empty()) status.set("out-data", result.output);
  if (!result.errors.empty()) status.set("err-data", result.errors);
  return status;
}

Value file_read(Call& call) {
  const auto file = reach_agent(call, "file-open").guest->agent_read_file(call.text("file"));
  if (!file) {
    fail("Agent error: failed to open file '" + call.text("file") +
         "' (mode: 'r'): No such file or directory");
  }
  // The kernel's log has no end, and the agent does not wait for more.
  if (call.text("file") == "/dev/kmsg" &&
      number_or(call.parameters, "count", 16 * mib) > std::ssize(*file))
    fail("Agent error: failed to read file: Resource temporarily unavailable");
  const auto offset = std::min(number_or(call.parameters, "offset", 0), std::ssize(*file));
  const std::string part = file->substr(offset, number_or(call.parameters, "count", 16 * mib));
  Value reply = Value::map({{"content", call.text("decode") == "0" ? base64_encode(part) : part},
                            {"bytes-read", part.size()}});
  if (offset + part.size() < file->size()) reply.set("truncated", 1);
  return reply;
}

}  // namespace

Routes agent_routes(int major) {
  const auto gate = [&](const std::string& privileges) {
    return "/vms/{vmid} " + (major == 8 ? "VM.Monitor" : privileges + "VM.GuestAgent.Unrestricted");
  };
  const std::string agent = vm_path + "/agent/";
  return {
      {"POST", agent + "ping", "", gate("VM.GuestAgent.Audit|"), ping},
      {"GET", agent + "network-get-interfaces", "", gate("VM.GuestAgent.Audit|"), interfaces},
      {"POST", agent + "exec", "command:!list input-data:text[..65536]", gate(""), exec},
      {"GET", agent + "exec-status", "pid:!int", gate(""), exec_status},
      {"GET", agent + "file-read",
       "file:!text 9/count:int[1..16777216] 9/decode:bool 9/offset:int[0..]",
       gate("VM.GuestAgent.FileRead|"), file_read},
  };
}

}  // namespace slipway::lab::proxmox
