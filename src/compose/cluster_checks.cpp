#include <algorithm>

#include <fmt/core.h>

#include "base/process.hpp"
#include "base/text.hpp"
#include "clients/talos/call.hpp"
#include "compose/checks.hpp"
#include "fleet/component_resolve.hpp"
#include "resources/node/machine.hpp"

namespace slipway::compose {
namespace {

/// Certificates, tokens, etcd's peers and every pod's address are built on these.
Value fixed_settings(const fleet::Cluster& cluster) {
  const fleet::Network& network = cluster.network;
  return Value::map({{"distribution", to_string(cluster.distribution)},
                     {"network.subnet", network.subnet.str()},
                     {"network.addressing", to_string(network.addressing)},
                     {"network.vip", network.vip.str()},
                     {"network.endpoint", network.endpoint},
                     {"network.pods", network.pods.str()},
                     {"network.services", network.services.str()}});
}

}  // namespace

engine::Diff check_fixed_settings(const Roster& roster) {
  const bool has_vms = std::ranges::any_of(roster.planned_nodes, [](const PlannedNode& planned) {
    return planned.vm && !planned.vm->is_gone();
  });
  if (!has_vms && !roster.cluster.state().is_initialised()) return {};
  const Value before = roster.cluster.state().get({"fixed"});
  const Value now = fixed_settings(roster.spec);
  engine::Diff findings;
  for (const auto& [key, value, mark] : before.entries()) {
    // The endpoint is the VIP unless stated, and one mistake deserves one error.
    if (now[key] == value || (key == "network.endpoint" && value == before["network.vip"] &&
                              now[key] == now["network.vip"])) {
      continue;
    }
    findings.refusals.emplace_back(
        fmt::format("cluster {} cannot change its {} from {} to {}", roster.spec.name, key,
                    value.text(), now[key].text()),
        "change it back, or make a new cluster and move the workloads");
  }
  return findings;
}

engine::Diff check_cert_approver(const Roster& roster) {
  const node::ClusterState& state = roster.cluster.state();
  const auto reached = Version::parse(state.get({"kubernetes"}).text());
  const fleet::Component* approver = fleet::find_cert_approver(roster.spec);
  if (!state.is_initialised() || !reached || *reached == roster.spec.kubernetes ||
      roster.spec.distribution != fleet::Distribution::talos || approver == nullptr ||
      state.get({"runs", "charts"}).contains(approver->name)) {
    return {};
  }
  return {
      .refusals = {Error(fmt::format("cluster {} cannot get {} and a new Kubernetes in one run",
                                     roster.spec.name, approver->name),
                         "it comes with metrics-server; apply one change, and then the other")}};
}

void record_fixed_settings(const Roster& roster) {
  roster.cluster.state().edit([&](Value& data) { data.set("fixed", fixed_settings(roster.spec)); });
}

engine::Diff check_factory(Workspace& workspace, const std::vector<vm::Spec>& specs) {
  std::map<std::string, std::set<std::string>> wanted;
  for (const vm::Spec& spec : specs) {
    if (spec.cluster.distribution != fleet::Distribution::talos) continue;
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

engine::Diff check_with_talosctl(Workspace& workspace, const std::list<Roster>& rosters) {
  Environment environment = workspace.runtime().environment;
  const auto talosctl = find_program("talosctl", environment["PATH"]);
  if (!talosctl) return {};
  engine::Diff findings;
  std::optional<nodeconfig::TalosSecrets> throwaway;
  for (const Roster& roster : rosters) {
    std::set<std::string> pools;
    for (const PlannedNode& planned : roster.planned_nodes) {
      if (!planned.vm || !planned.needs_new_vm() || planned.node->talos.patches.empty() ||
          !pools.insert(planned.node->pool).second) {
        continue;
      }
      if (!throwaway)
        throwaway = nodeconfig::generate_secrets(workspace.outside().clock.now(), 2048);
      const auto config = nodeconfig::machine_config(
          roster.fleet, roster.spec, *planned.node,
          node::facts_of(planned.final_record(), roster.spec), *throwaway);
      const CommandResult result =
          run({.arguments = {*talosctl, "validate", "-m", "metal", "-c", "/dev/stdin"},
               .input = config.text().reveal(),
               .timeout = 1min});
      if (result.status == 0) continue;
      findings.warnings.push_back(fmt::format("talosctl refuses the config of {}: {}",
                                              planned.node->name,
                                              talos::scrub(result.err, config.text())));
    }
  }
  return findings;
}

}  // namespace slipway::compose
