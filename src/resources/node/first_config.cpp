#include "resources/node/first_config.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.hpp"
#include "resources/node/etcd.hpp"

namespace slipway::node {

using engine::Outcome;
using engine::Waiting;
using Mode = Machine::Mode;

FirstConfig::FirstConfig(Machine& machine, bool is_named)
    : Resource({machine.cluster().name(), "config", machine.name()}),
      machine_(machine),
      is_named_(is_named) {}

/// Its UUID is in its Node, so anyone on its network could answer in its name.
bool FirstConfig::is_distrusted() const {
  return machine_.mode() == Mode::maintenance && machine_.is_control_plane() && !is_named_ &&
         machine_.cluster().state().has_joined(machine_.name()) &&
         !machine_.cluster().is_restoring();
}

engine::Observation FirstConfig::distrust() const {
  return engine::Observation::unknown(
      "it answers without its certificate, as after a reset, and is not sent the cluster's keys",
      fmt::format("`slipway replace {0}` makes it anew; if you reset it yourself and trust its "
                  "network, `slipway reboot {0}` has it join again with its data disks",
                  machine_.name()));
}

engine::Observation FirstConfig::observe() {
  engine::Observation seen = machine_.observe();
  return is_distrusted() ? distrust() : seen;
}

engine::Observation FirstConfig::survey() {
  machine_.look_inside();
  if (is_distrusted()) return distrust();
  const bool was_configured = machine_.cluster().state().node(machine_.name()).is_configured;
  if (machine_.mode() != Mode::silent || !was_configured) return {};
  return engine::Observation::unknown(
      machine_.condition(),
      fmt::format("if it stays so, try `slipway reboot {0}`, then `slipway replace {0}`",
                  machine_.name()));
}

engine::Diff FirstConfig::diff() const {
  if (machine_.mode() != Mode::maintenance ||
      !machine_.cluster().state().has_joined(machine_.name())) {
    return {};
  }
  if (is_distrusted()) return {};
  return {.changes = {
              {address(), engine::Action::create,
               is_named_ ? "the node was reset, and is sent its config without proof of who answers"
                         : "the node was reset, and will join again"}}};
}

Outcome FirstConfig::act(const engine::ReportTransfer& /*report*/) {
  // The restart may be what it needs to boot at all.
  if (machine_.mode() == Mode::silent && !has_delivered_ && awaits_restart())
    return engine::Done{"it restarts first"};
  return configure();
}

bool FirstConfig::awaits_restart() const {
  const vm::Vm& vm = machine_.vm();
  const vm::HardwareDiff hardware = vm::diff_hardware(machine_.spec(), vm.record(), vm.config());
  return !hardware.after_restart.fields.empty() || hardware.with_data_loss.has_work() ||
         machine_.cluster().state().node(machine_.name()).reboot.has_value();
}

Outcome FirstConfig::configure() {
  ClusterState& state = machine_.cluster().state();
  if (machine_.is_configured()) {
    state.note_for(machine_.name(), &NodeState::is_configured, true);
    return engine::Done{"Talos answers at " + machine_.address()};
  }
  if (machine_.mode() == Mode::maintenance && !has_delivered_) return deliver();
  // Whether a node that has worked needs a restart, or just time, is for the steps after this.
  if (!has_delivered_ && state.has_joined(machine_.name()))
    return engine::Done{"it has its config"};
  if (const auto halt = machine_.vm().standstill()) return *halt;
  const bool is_loading = has_delivered_ || state.node(machine_.name()).is_configured;
  return Waiting{
      .what = is_loading ? "Talos to take up its config" : "Talos to boot",
      .seen = machine_.condition(),
      .limit = 15min,
      .hint = fmt::format("look at the console of {}, and check that this machine can reach port "
                          "50000 on the nodes' network; then run `slipway apply` to go on",
                          machine_.vm().label())};
}

Outcome FirstConfig::deliver() {
  Cluster& cluster = machine_.cluster();
  if (machine_.is_control_plane() && cluster.state().has_joined(machine_.name()) &&
      !cluster.is_restoring()) {
    // Its disk was wiped, so the member that etcd remembers can never come back.
    if (const auto obstacle = leave_etcd(cluster, machine_.name(), machine_.address())) {
      return Waiting{.what = "etcd to drop its old member", .seen = *obstacle, .limit = 5min};
    }
  }
  const auto client = talos::Client::maintenance(cluster.outside().rpc, machine_.address());
  require_disks(client);
  const Secret config = machine_.wanted_config().text();
  client.dry_run(config);
  cluster.state().commit_for(machine_.name(), &NodeState::is_configured, true);
  client.apply(config, talos::ApplyMode::automatic);
  has_delivered_ = true;
  return Waiting{.what = "Talos to take up its config", .limit = 15min};
}

/// Disk letters do not follow the slots, so nothing is installed or formatted until each slot's own
/// link names exactly one disk.
void FirstConfig::require_disks(const talos::Client& client) const {
  const std::vector<talos::Disk> disks = client.disks();
  for (const auto& [name, disk] : machine_.vm().record().disks) {
    std::string link = nodeconfig::disk_link(disk.slot);
    // A disk for Ceph is named by its wwn instead.
    for (const fleet::DataDisk& wanted : machine_.spec().disks()) {
      if (wanted.name == name && wanted.options.contains("wwn"))
        link = "/dev/disk/by-id/wwn-" + wanted.options.at("wwn");
    }
    const auto matches = std::ranges::count_if(
        disks, [&](const talos::Disk& seen) { return is_one_of(link, seen.symlinks); });
    const bool is_installed_already =
        name == vm::primary && machine_.vm().record().boot == fleet::Boot::image;
    if (matches == 1 || is_installed_already) continue;
    // Transient, since the links appear a moment after the API does.
    throw Error(ErrorKind::transient,
                fmt::format("Talos finds {} at {}, so it cannot tell which one is {}",
                            counted(static_cast<std::size_t>(matches), "disk"), link, disk.key()),
                "keep `scsihw` a VirtIO SCSI controller, and set no serial or wwn on the disk");
  }
}

}  // namespace slipway::node
