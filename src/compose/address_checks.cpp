#include <mutex>
#include <set>

#include <fmt/core.h>

#include "clients/talos/client.hpp"
#include "compose/checks.hpp"

namespace slipway::compose {
namespace {

struct Recipient {
  std::string name;
  Cidr subnet;
};

std::map<Ipv4, Recipient> addresses_to_give_out(const std::list<Roster>& rosters) {
  std::map<Ipv4, Recipient> addresses;
  for (const Roster& roster : rosters) {
    if (roster.cluster.state().get({"init"}).is_null()) {
      addresses[roster.spec.network.vip] = {"the VIP of " + roster.spec.name,
                                            roster.spec.network.subnet};
    }
    for (const Berth& berth : roster.berths) {
      if (!berth.vm || !berth.needs_new_vm()) continue;
      const auto address = berth.final_record().address();
      if (address && (berth.vm->is_gone() || address != berth.vm->record().address())) {
        addresses[*address] = {berth.node->name, roster.spec.network.subnet};
      }
    }
  }
  // This machine's own servers answer at every loopback address.
  std::erase_if(addresses, [](const auto& entry) { return entry.first.is_loopback(); });
  return addresses;
}

/// A listener answers plain HTTP or breaks it off, and a device without one refuses the connection.
/// Where there is no device, the attempt times out or finds no route.
bool shows_a_device(HttpTransport& http, Ipv4 address, int port) {
  try {
    http.send({.url = fmt::format("http://{}:{}/", address.str(), port), .timeout = 1s});
    return true;
  } catch (const TransportError& error) {
    return error.cause() != TransportError::Cause::unreachable || error.is_closed_port();
  }
}

constexpr std::array probed_ports = {22, 443, talos::api_port};
/// Addresses with ports.
using Doors = std::set<std::pair<Ipv4, int>>;

Doors those_that_answer(Workspace& workspace, const Doors& doors) {
  std::mutex mutex;
  Doors answers;
  std::vector<std::function<void()>> probes;
  probes.reserve(doors.size());
  for (const auto& door : doors) {
    probes.emplace_back([&] {
      if (!shows_a_device(workspace.outside().http, door.first, door.second)) return;
      const std::lock_guard lock(mutex);
      answers.insert(door);
    });
  }
  engine::run_all(probes, workspace.execution());
  return answers;
}

}  // namespace

engine::Diff check_addresses(Workspace& workspace, const std::list<Roster>& rosters) {
  const auto recipients = addresses_to_give_out(rosters);
  // No device has a subnet's own address, so an answer there comes from a proxy, a VPN or a
  // firewall that answers for all.
  const auto control_of = [](const Recipient& recipient) { return recipient.subnet.range().first; };
  Doors doors;
  for (const auto& [address, recipient] : recipients) {
    for (const int port : probed_ports)
      doors.insert({{address, port}, {control_of(recipient), port}});
  }
  const Doors answers = those_that_answer(workspace, doors);

  engine::Diff findings;
  Doors taken;
  for (const auto& [address, recipient] : recipients) {
    bool is_checked = false;
    for (const int port : probed_ports) {
      if (answers.contains({control_of(recipient), port})) continue;
      is_checked = true;
      if (answers.contains({address, port})) taken.emplace(address, port);
    }
    if (is_checked) continue;
    findings.append(
        {.warnings = {fmt::format(
             "addresses in {} are not checked, as a proxy or firewall answers for all of them",
             recipient.subnet.str())}});
  }
  if (taken.empty()) return findings;

  // What answered may be the machine that this run replaces, in its last moments.
  workspace.outside().clock.sleep(3s);
  for (const auto& [address, port] : those_that_answer(workspace, taken)) {
    findings.append(
        {.refusals = {
             Error(fmt::format("{} is meant for {}, but a device already answers there",
                               address.str(), recipients.at(address).name),
                   "set network.vip and network.nodes to addresses that nothing else uses")}});
  }
  return findings;
}

}  // namespace slipway::compose
