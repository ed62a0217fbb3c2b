#include "site/graph/checks.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "site/checks.hpp"
#include "site/site.hpp"
#include "state/s3_probe.hpp"
#include "workspace/state_access.hpp"

namespace slipway::site {
namespace {

/// Several clusters often fail for one reason, which is said once.
void attempt_once(engine::Diff& findings, const std::function<void()>& attempt) {
  try {
    attempt();
  } catch (const Error& error) {
    findings.append({.refusals = {error}});
  }
}

/// State that is there has been read by now, and its store was probed when it was written.
engine::Diff check_state_store(Workspace& workspace) {
  engine::Diff findings{.warnings = workspace::state_warnings(workspace)};
  const auto& location = workspace.fleet().state.location;
  if (!workspace.repository().store().list().empty()) return findings;
  attempt_once(findings, [&] {
    if (!workspace::uses_key_file(workspace)) workspace.repository().cipher();
  });
  if (!location) return findings;
  attempt_once(findings, [&] {
    const auto bucket = workspace.secrets().bucket(*location);
    if (bucket->exists()) {
      state::probe_conditional_writes(*bucket, location->prefix, workspace.outside().clock);
    } else {
      findings.warnings.push_back(fmt::format(
          "{} does not exist; the first apply creates it, and checks that it can hold a lock",
          bucket->location()));
    }
  });
  return findings;
}

std::vector<fleet::SecretRef> stated_secrets(const fleet::Fleet& fleet,
                                             const std::vector<std::string>& clusters) {
  fleet::Fleet chosen = fleet;
  std::erase_if(chosen.clusters,
                [&](const fleet::Cluster& each) { return !is_one_of(each.name, clusters); });
  std::vector<fleet::SecretRef> refs = chosen.secret_refs();
  std::erase_if(refs, [](const fleet::SecretRef& ref) { return ref.defaulted; });
  return refs;
}

engine::Diff check_secrets(Workspace& workspace, const std::vector<fleet::SecretRef>& refs) {
  engine::Diff findings;
  for (const fleet::SecretRef& ref : refs) {
    attempt_once(findings, [&] { workspace.secrets().resolve(ref); });
  }
  return findings;
}

engine::Diff check_system_access(Workspace& workspace, const std::vector<std::string>& clusters,
                                 const System& system) {
  engine::Diff findings;
  for (const std::string& name : clusters) {
    attempt_once(findings, [&] { system.check_access(workspace.site_context(name)); });
  }
  return findings;
}

/// What a plan would refuse or warn of: names that are taken, a public bucket, missing privileges.
engine::Diff check_system_content(Workspace& workspace, const std::vector<std::string>& clusters,
                                  const System& system) {
  engine::Graph graph;
  for (const std::string& name : clusters) {
    add_resources(graph, workspace.site_context(name), *workspace.fleet().find_cluster(name));
  }
  engine::Diff findings;
  for (std::size_t step = 0; step < graph.size(); ++step) {
    if (!is_one_of(graph[step].address().kind, system.kinds)) continue;
    attempt_once(findings, [&] {
      graph[step].survey();
      const engine::Diff diff = graph[step].diff();
      findings.append({.warnings = diff.warnings});
      if (!diff.refusals.empty()) throw Error(diff.refusals.front());
    });
  }
  return findings;
}

}  // namespace

std::vector<SiteCheck> site_checks(Workspace& workspace, const std::list<node::Roster>& rosters,
                                   bool is_thorough) {
  std::vector<std::string> clusters;
  clusters.reserve(rosters.size());
  for (const node::Roster& roster : rosters) clusters.push_back(roster.spec.name);
  std::vector<SiteCheck> checks;
  checks.push_back({"state store", [&workspace, is_thorough] {
                      return is_thorough
                                 ? check_state_store(workspace)
                                 : engine::Diff{.warnings = workspace::state_warnings(workspace)};
                    }});
  if (const auto refs = stated_secrets(workspace.fleet(), clusters); is_thorough && !refs.empty()) {
    checks.push_back({"secrets", [&workspace, refs] { return check_secrets(workspace, refs); }});
  }
  // A cluster is not begun unless its surroundings can be made too. One that runs can be repaired
  // while they are down.
  std::vector<std::string> checked = clusters;
  std::erase_if(checked, [&](const std::string& name) {
    const node::ClusterState& state = workspace.cluster(name).state();
    return !is_thorough && (state.is_initialised() || !state.document().is_leased());
  });
  for (const System& system : systems_used(workspace.fleet(), checked)) {
    checks.push_back({system.name, [&workspace, checked, system, is_thorough] {
                        engine::Diff access = check_system_access(workspace, checked, system);
                        if (!is_thorough || !access.refusals.empty()) return access;
                        return check_system_content(workspace, checked, system);
                      }});
  }
  return checks;
}

}  // namespace slipway::site
