#include <fmt/core.h>

#include "base/text.hpp"
#include "machine/vm/host_fit.hpp"
#include "preflight/checks.hpp"

namespace slipway::preflight {

engine::Diff check_hosts(Workspace& workspace) {
  const auto listing = workspace.inventory().listing();
  std::vector<std::string> names;
  engine::Diff findings;
  for (const proxmox::Host& host : listing->hosts) {
    names.push_back(host.name);
    if (!host.is_online)
      findings.warnings.push_back(fmt::format("host {} {}", host.name, host.trouble()));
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

engine::Diff check_fit(Workspace& workspace, const std::list<node::Roster>& rosters, bool all) {
  engine::Diff findings;
  for (const node::Roster& roster : rosters) {
    for (const node::PlannedNode& planned : roster.planned_nodes) {
      if (planned.node == nullptr || !planned.vm || planned.vm->state() == vm::Vm::State::unknown)
        continue;
      if (!all && !changes_hardware(roster, planned)) continue;
      const fleet::WantedNode spec = roster.spec_of(planned);
      const std::string& host = planned.final_record().host;
      if (const auto why = vm::why_unfit(workspace.inventory(), spec, host)) {
        findings.refusals.emplace_back(
            fmt::format("{} is on {}, which {}", spec.node.name, host, *why),
            "fix that in Proxmox, or change the fleet file");
        continue;
      }
      findings.append(vm::check_network(workspace.inventory(), spec, host));
      if (planned.vm->is_gone())
        findings.append(vm::check_leftovers(workspace.inventory(), spec, planned.final_record()));
      if (planned.needs_new_vm() &&
          planned.final_record().boot != roster.spec.boot_of(spec.node.pool)) {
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

}  // namespace slipway::preflight
