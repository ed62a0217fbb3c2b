#include "resources/k3s/machine.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "clients/proxmox/templates.hpp"
#include "resources/k3s/first_boot.hpp"
#include "resources/node/k3s_etcd.hpp"

namespace slipway::k3s {
namespace {

/// A question to a silent agent holds one of the host's three API workers for seconds.
constexpr Duration first_question_after = 3min;
constexpr Duration question_period = 1min;

template <typename Look>
std::optional<std::string> or_outage(const Look& look) {
  try {
    return look();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::transient) throw;
    return error.what();
  }
}

std::string last_lines(const std::string& text) {
  constexpr std::size_t shown = 3;
  std::vector<std::string> lines = split(trim(text), '\n');
  if (lines.size() > shown) lines.erase(lines.begin(), lines.end() - shown);
  return join(lines, " | ");
}

}  // namespace

engine::Observation Machine::observe() {
  engine::Observation observation = vm_.observe();
  if (vm_.is_running() && spec_.cluster.network.addressing == fleet::Addressing::dhcp) {
    std::vector<Ipv4> leased = vm_.calls().guest_addresses(vm_.record().nics.at(vm::primary).mac);
    std::erase(leased, spec_.cluster.network.vip);
    if (!leased.empty())
      vm_.note([&](vm::VmRecord& record) { record.nics.at(vm::primary).address = leased.front(); });
  }
  return observation;
}

std::optional<kube::Node> Machine::find_node() const {
  auto node = kube::get_node(cluster_.kube(), name());
  if (node && node->machine_uuid != vm_.record().uuid) node.reset();
  return node;
}

std::optional<std::string> Machine::why_api_is_down() const {
  if (!vm_.is_running() || vm_.is_paused()) return vm_.condition();
  const auto address = vm_.record().address();
  if (!address) return "its guest agent reports no address";
  return or_outage([&]() -> std::optional<std::string> {
    cluster_.kube_at(fmt::format("https://{}:6443", address->str()))->require_ready();
    return std::nullopt;
  });
}

std::optional<std::string> Machine::why_not_voting() const {
  if (auto why = why_api_is_down()) return why;
  return or_outage([&]() -> std::optional<std::string> {
    const auto node = cluster_.kube().get(kube::node_path(name()));
    if (!node) return "it has not registered";
    const std::string problem =
        node::k3s_member_problem(cluster_, *node, vm_.record().address().value().str());
    return problem.empty() ? std::nullopt : std::optional("its etcd member " + problem);
  });
}

std::optional<std::string> Machine::why_not_serving(const std::string& stale_boot_id) const {
  if (!vm_.is_running() || vm_.is_paused()) return vm_.condition();
  return or_outage([&]() -> std::optional<std::string> {
    const auto node = find_node();
    if (!node) return "it has not registered";
    if (!stale_boot_id.empty() && node->boot_id == stale_boot_id)
      return "its kubelet has not reported since it started";
    if (!node->is_ready) return "it is not Ready: " + node->why_not_ready;
    return is_server() ? why_not_voting() : std::nullopt;
  });
}

engine::Waiting Machine::await(const std::string& what, const std::string& seen) {
  if (const auto halt = vm_.standstill()) return *halt;
  const Duration now = cluster_.outside().clock.elapsed();
  if (!ask_guest_at_) ask_guest_at_ = now + first_question_after;
  if (now >= *ask_guest_at_ && vm_.is_running()) {
    guest_says_ = "; " + ask_guest();
    ask_guest_at_ = now + question_period;
  }
  return {.what = what,
          .seen = seen + guest_says_,
          .limit = 20min,
          .hint = fmt::format("look at the console of {}, or at {} and `journalctl -u 'k3s*'` in "
                              "it. Then run `slipway apply` to go on, or `slipway replace {}`",
                              vm_.label(), nodeconfig::k3s_first_boot_log, name())};
}

std::string Machine::ask_guest() const {
  const vm::VmRecord& record = vm_.record();
  try {
    for (const char* path : {nodeconfig::k3s_first_boot_log, "/var/log/cloud-init-output.log"}) {
      auto log = proxmox::read_guest_file(vm_.api(), {record.host, record.vmid}, path);
      if (!log || trim(*log).empty()) continue;
      const auto credentials = credentials_for(cluster_, fleet::Role::control_plane);
      for (const Secret& password : {credentials.server_password, credentials.agent_password})
        log = replace_all(*log, password.reveal(), "***");
      return fmt::format("its {} ends: {}", path, printable(last_lines(*log), 900));
    }
    return "its guest agent answers, but cloud-init has not run: the image may lack it, or not "
           "look for a NoCloud drive";
  } catch (const proxmox::ApiError& error) {
    using Cause = proxmox::ApiError::Cause;
    if (error.cause() == Cause::agent_silent) {
      return "its guest agent is silent, so it has not booted, has no cloud-init, or cannot reach "
             "its package mirror";
    }
    return error.cause() == Cause::denied
               ? "with VM.GuestAgent.FileRead (VM.Monitor on Proxmox 8) its log would show here"
               : error.what();
  }
}

}  // namespace slipway::k3s
