#include "distro/talos/checks.hpp"

#include <fmt/core.h>

#include "base/process.hpp"
#include "base/text.hpp"
#include "clients/talos/call.hpp"
#include "nodeconfig/talos/machine_config.hpp"
#include "nodeconfig/talos/schematic.hpp"
#include "platform/resolve.hpp"

namespace slipway::talos {

engine::Diff check_cert_approver(const node::Roster& roster) {
  const node::ClusterState& state = roster.cluster.state();
  const auto reached = state.read().kubernetes;
  const fleet::Component* approver = platform::find_cert_approver(roster.spec);
  if (!state.is_initialised() || !reached || *reached == roster.spec.kubernetes ||
      approver == nullptr || state.read().last_applied().charts.contains(approver->name)) {
    return {};
  }
  return {
      .refusals = {Error(fmt::format("cluster {} cannot get {} and a new Kubernetes in one run",
                                     roster.spec.name, approver->name),
                         "it comes with metrics-server; apply one change, and then the other")}};
}

engine::Diff check_factory(Workspace& workspace, const std::vector<fleet::WantedNode>& specs) {
  std::map<std::string, std::set<std::string>> wanted;
  for (const fleet::WantedNode& spec : specs) {
    const auto extensions = nodeconfig::schematic_for(spec.node.talos).extensions;
    wanted[spec.cluster.talos.version.str()].insert(extensions.begin(), extensions.end());
  }
  engine::Diff findings;
  for (const auto& [version, extensions] : wanted) {
    std::optional<std::vector<std::string>> offered;
    try {
      offered = workspace.factory().extensions(version);
    } catch (const Error& error) {
      // The image may be stored already, and a mirror need not serve this list.
      findings.warnings.push_back(fmt::format("extensions are not checked: {}", error.what()));
      continue;
    }
    if (!offered) {
      findings.refusals.emplace_back("the Image Factory has no Talos " + version,
                                     "check talos.version");
      continue;
    }
    for (const std::string& extension : extensions) {
      if (is_one_of(extension, *offered)) continue;
      const auto guess = closest_match(extension, *offered);
      findings.refusals.emplace_back(
          fmt::format("Talos {} has no extension \"{}\"", version, extension),
          guess ? fmt::format("did you mean \"{}\"?", printable(*guess))
                : "check talos.extensions");
    }
  }
  return findings;
}

engine::Diff check_with_talosctl(Workspace& workspace, const node::Roster& roster) {
  Environment environment = workspace.runtime().environment;
  const auto talosctl = find_program("talosctl", environment["PATH"]);
  if (!talosctl) return {};
  engine::Diff findings;
  std::optional<nodeconfig::TalosSecrets> throwaway;
  std::set<std::string> pools;
  for (const node::PlannedNode& planned : roster.planned_nodes) {
    if (!planned.vm || !planned.needs_new_vm() || planned.node->talos.patches.empty() ||
        !pools.insert(planned.node->pool).second) {
      continue;
    }
    if (!throwaway) throwaway = nodeconfig::generate_secrets(workspace.outside().clock.now(), 2048);
    const auto config =
        nodeconfig::machine_config(roster.fleet, roster.spec, *planned.node,
                                   planned.final_record().facts(roster.spec.network), *throwaway);
    const CommandResult result =
        run({.arguments = {*talosctl, "validate", "-m", "metal", "-c", "/dev/stdin"},
             .input = config.text().reveal(),
             .timeout = 1min});
    if (result.status == 0) continue;
    findings.warnings.push_back(fmt::format("talosctl refuses the config of {}: {}",
                                            planned.node->name, scrub(result.err, config.text())));
  }
  return findings;
}

}  // namespace slipway::talos
