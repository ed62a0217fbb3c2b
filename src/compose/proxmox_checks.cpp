#include <fmt/core.h>

#include "base/text.hpp"
#include "compose/checks.hpp"
#include "compose/scaling.hpp"
#include "resources/vm/host_fit.hpp"

namespace slipway::compose {
namespace {

bool may_be_of(const proxmox::Guest& guest, const std::string& cluster) {
  // A VM's name is sampled, so one that was just made has none.
  return guest.name.empty() || guest.name.starts_with(cluster + "-") ||
         (is_one_of(vm::slipway_tag, guest.tags) && is_one_of(cluster, guest.tags));
}

std::set<int> known_vmids(Workspace& workspace, const std::list<Roster>& rosters) {
  std::set<int> known;
  for (const std::string& name : workspace.cluster_names()) {
    for (const vm::VmRecord& record : workspace.cluster(name).state().records())
      known.insert(record.vmid);
    for (const int vmid : on_demand_vmids(workspace.cluster(name))) known.insert(vmid);
  }
  for (const Roster& roster : rosters) {
    for (const Berth& berth : roster.berths) {
      if (berth.vm && berth.vm->state() == vm::Vm::State::foreign)
        known.erase(berth.vm->record().vmid);
    }
  }
  return known;
}

std::optional<vm::Marker> read_marker(proxmox::Api& api, const proxmox::Guest& guest) {
  try {
    return vm::Marker::find_in(proxmox::VmApi(api, guest.host, guest.vmid).config()["description"]);
  } catch (const proxmox::ApiError& error) {
    using Cause = proxmox::ApiError::Cause;
    if (error.cause() != Cause::no_such_vm && error.cause() != Cause::host_unreachable) throw;
    return std::nullopt;
  }
}

}  // namespace

engine::Diff check_hosts(Workspace& workspace) {
  const auto listing = workspace.inventory().listing();
  std::vector<std::string> names;
  engine::Diff findings;
  for (const proxmox::Host& host : listing->hosts) {
    names.push_back(host.name);
    if (!host.is_online) findings.warnings.push_back(fmt::format("host {} is offline", host.name));
  }
  for (const fleet::Cluster& cluster : workspace.fleet().clusters) {
    for (const fleet::Node& node : cluster.nodes) {
      for (const std::string& host : node.hosts) {
        if (is_one_of(host, names)) continue;
        findings.append({.refusals = {Error(fmt::format("Proxmox has no host \"{}\"", host),
                                            "its hosts are " + printable(join(names, ", ")))}});
      }
    }
  }
  try {
    if (!proxmox::has_quorum(workspace.proxmox())) {
      findings.warnings.emplace_back(
          "the Proxmox cluster has no quorum, so it will refuse changes");
    }
  } catch (const proxmox::ApiError& error) {
    // Reading this takes Sys.Audit on /, which nothing else needs.
    if (error.cause() != proxmox::ApiError::Cause::denied) throw;
  }
  return findings;
}

engine::Diff check_for_strays(Workspace& workspace, const std::list<Roster>& rosters) {
  const std::set<int> known = known_vmids(workspace, rosters);
  const auto listing = workspace.inventory().listing();
  engine::Diff findings;
  for (const Roster& roster : rosters) {
    std::vector<std::string> strays;
    for (const proxmox::Guest& guest : listing->guests) {
      if (guest.is_container || known.contains(guest.vmid) || !may_be_of(guest, roster.spec.name))
        continue;
      const proxmox::Host* host = listing->find_host(guest.host);
      const bool is_readable = host != nullptr && host->is_online;
      const auto marker = is_readable ? read_marker(workspace.proxmox(), guest) : std::nullopt;
      if (marker && marker->vmid == guest.vmid && marker->owner.fleet == roster.fleet.name &&
          marker->owner.cluster == roster.spec.name) {
        strays.push_back(fmt::format("{} ({})", guest.vmid, printable(marker->node)));
      } else if (!is_readable && is_one_of(vm::slipway_tag, guest.tags) &&
                 is_one_of(roster.spec.name, guest.tags)) {
        strays.push_back(fmt::format("{} (on {}, which is offline)", guest.vmid, guest.host));
      }
    }
    if (strays.empty()) continue;
    findings.refusals.emplace_back(
        fmt::format("VMs are marked as cluster {}'s, but are not in its state: {}",
                    roster.spec.name, join(strays, ", ")),
        fmt::format("the state at {} is lost or out of date: put it back. To start over, delete "
                    "those VMs in Proxmox",
                    workspace.repository().store().location(roster.spec.name)));
  }
  return findings;
}

bool changes_hardware(const Roster& roster, const Berth& berth) {
  if (berth.node == nullptr) return false;
  if (!berth.vm || berth.retirement || berth.vm->is_gone()) return true;
  if (berth.vm->state() != vm::Vm::State::ours) return false;
  const auto diff =
      vm::diff_hardware(roster.spec_of(berth), berth.vm->record(), berth.vm->config());
  return !diff.live.fields.empty() || !diff.after_restart.fields.empty();
}

engine::Diff check_fit(Workspace& workspace, const std::list<Roster>& rosters, bool all) {
  engine::Diff findings;
  for (const Roster& roster : rosters) {
    for (const Berth& berth : roster.berths) {
      if (berth.node == nullptr || !berth.vm || berth.vm->state() == vm::Vm::State::unknown)
        continue;
      if (!all && !changes_hardware(roster, berth)) continue;
      const vm::Spec spec = roster.spec_of(berth);
      const std::string& host = berth.final_record().host;
      if (const auto why = vm::why_unfit(workspace.inventory(), spec, host)) {
        findings.refusals.emplace_back(
            fmt::format("{} is on {}, which {}", spec.node.name, host, *why),
            "fix that in Proxmox, or change the fleet file");
        continue;
      }
      findings.append(vm::check_network(workspace.inventory(), spec, host));
      if (berth.needs_new_vm() && berth.final_record().boot != roster.spec.talos.boot) {
        findings.append(
            {.warnings = {fmt::format(
                 "{} cannot import a disk image from \"{}\", so nodes there install from the "
                 "ISO, which is slower; to avoid that, {}",
                 host, roster.fleet.proxmox.image_storage,
                 vm::how_to_allow(workspace.inventory(), spec, host, "import"))}});
      }
    }
  }
  return findings;
}

}  // namespace slipway::compose
