#include "compose/convergence.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "compose/checks.hpp"
#include "compose/cni.hpp"
#include "compose/k3s_graph.hpp"
#include "compose/losses.hpp"
#include "compose/new_addresses.hpp"
#include "compose/proxmox_access.hpp"
#include "compose/site_checks.hpp"
#include "compose/state_age.hpp"
#include "compose/token_steps.hpp"
#include "compose/workload_checks.hpp"
#include "fleet/cluster_api.hpp"
#include "resources/site/site.hpp"

namespace slipway::compose {

Convergence::Convergence(Workspace& workspace, const std::vector<std::string>& clusters,
                         ConvergenceOptions options)
    : Operation(workspace),
      options_(std::move(options)),
      allocator_(workspace.inventory(), workspace.fleet()),
      images_(workspace, graph_),
      delivery_(workspace, graph_, options_.delivery) {
  engine::run_all({[&] { workspace.inventory().listing(); }}, workspace.execution());
  for (const std::string& name : workspace.cluster_names()) {
    for (const vm::VmRecord& record : workspace.cluster(name).state().records())
      allocator_.reserve(record);
  }
  rosters_ = survey_rosters(workspace, clusters);
  for (Roster& roster : rosters_) {
    const engine::Diff notes = note_first_boot_changes(workspace, roster, options_.keeps_nodes);
    if (!options_.requests.any()) summary_.append(notes);
  }
  run_checks();
  if (options_.requests.any()) return;
  for (const auto& [subject, look] : delivery_.checks(clusters, options_.is_thorough))
    check(subject, look);
}

void Convergence::run_checks() {
  const bool is_thorough = options_.is_thorough;
  const auto check_settings = [&] {
    engine::Diff findings;
    for (const Roster& roster : rosters_) {
      findings.append(check_state_is_current(workspace_, roster));
      findings.append(check_fixed_settings(roster));
      if (options_.requests.any()) continue;
      findings.append(check_cni(roster));
      findings.append(check_cert_approver(roster));
    }
    return findings;
  };
  check("Proxmox and its hosts", [&] { return check_hosts(workspace_); });
  check("existing clusters", check_settings);
  for (const auto& [subject, look] : site_checks(workspace_, rosters_, is_thorough))
    check(subject, look);
  const auto is_handed_any = [](const Roster& it) {
    return !handed_secrets(it.fleet, it.spec).empty();
  };
  if (!options_.requests.any() && std::ranges::any_of(rosters_, is_handed_any))
    check("what clusters are given", [&] { return check_credentials(workspace_, rosters_); });
  // Proxmox hides what a token may not see, so without privileges every later check would mislead.
  const bool makes_vms = std::ranges::any_of(rosters_, [&](const Roster& roster) {
    return (!options_.requests.any() && readies_a_controller(roster)) ||
           std::ranges::any_of(roster.planned_nodes, [](const PlannedNode& planned) {
             return !planned.vm || planned.vm->is_gone();
           });
  });
  const auto check_token = [&] {
    return check_access(workspace_, rosters_, options_.requests, is_thorough);
  };
  if (is_thorough || makes_vms) check("privileges", check_token);
  if (!summary_.refusals.empty()) return;

  engine::Diff placement = scaling_.allot(rosters_, options_.requests, allocator_);
  placement.append(assign_nodes(rosters_, options_.requests, workspace_.inventory(), allocator_));
  if (!check("storages and capacity", [&] { return placement; })) return;
  if (!is_thorough && !makes_vms && !specs(true).empty() && !check("privileges", check_token))
    return;
  check("bridges and VLANs", [&] { return check_fit(workspace_, rosters_, is_thorough); });
  if (std::ranges::any_of(rosters_, fleet::uses_cluster_api,
                          [](const Roster& it) -> auto& { return it.spec; })) {
    check("Cluster API",
          [&] { return check_cluster_api(workspace_, images_, rosters_, options_.requests); });
  }
  check("addresses", [&] {
    engine::Diff known =
        options_.requests.any() ? engine::Diff() : check_ranges(workspace_, rosters_);
    return known.refusals.empty() ? check_addresses(workspace_, rosters_) : known;
  });
  check("images and configs", [&] {
    engine::Diff findings = check_factory(workspace_, specs(!is_thorough));
    findings.append(check_k3s(workspace_, images_, rosters_, is_thorough));
    findings.append(check_with_talosctl(workspace_, rosters_));
    return findings;
  });
}

bool Convergence::check(const std::string& subject, const std::function<engine::Diff()>& look) {
  engine::Diff findings;
  engine::run_all({[&] { findings = look(); }}, workspace_.execution().on_this_thread());
  summary_.append(findings);
  checks_.push_back({subject, findings});
  return findings.refusals.empty();
}

std::vector<vm::Spec> Convergence::specs(bool only_changing) const {
  std::vector<vm::Spec> specs;
  for (const Roster& roster : rosters_) {
    for (const PlannedNode& planned : roster.planned_nodes) {
      if (planned.node != nullptr && (!only_changing || changes_hardware(roster, planned))) {
        specs.push_back(roster.spec_of(planned));
      }
    }
  }
  return specs;
}

void Convergence::plan() {
  if (!summary_.refusals.empty()) return;
  const GraphParts parts{workspace_, graph_, images_, allocator_, options_.requests};
  for (Roster& roster : rosters_) {
    record_intent(roster);
    const ClusterGraph& cluster = clusters_.emplace_back(
        roster.spec.managed_by.empty() ? add_cluster(parts, roster, clusters_.size())
                                       : cluster_api_.add_managed(parts, roster));
    scaling_.add_hold(cluster);
    if (options_.requests.any()) continue;
    const site::Stages stages = add_site(cluster);
    if (!cluster_api_.is_left_to_start(roster.spec.name)) delivery_.add_cluster(cluster);
    cluster_api_.add_pools(parts, cluster, stages);
    std::vector<vm::Spec> nodes;
    nodes.reserve(roster.spec.nodes.size());
    for (const fleet::Node& node : roster.spec.nodes)
      nodes.push_back({roster.fleet, roster.spec, node});
    const engine::Resource& last =
        scaling_.add_pools(cluster, images_, delivery_, options_.delivery.waits, nodes);
    images_.release_others(roster.spec.name, nodes, last);
    for (const engine::Resource* resource : stages.after_nodes) graph_.order(last, *resource);
  }
  for (const ClusterGraph& cluster : clusters_) add_grant_renewals(parts, cluster);
  images_.add_releases();
  delivery_.finish();
  summary_.append(cluster_api_.warnings());

  plan_ = engine::make_plan(graph_, workspace_.execution());
  summary_.append(plan_.total);
  if (!options_.requests.any()) {
    std::vector<std::string> chosen;
    for (const Roster& roster : rosters_) chosen.push_back(roster.spec.name);
    summary_.append(machine_changes_beyond(
        workspace_, chosen, options_.delivery.unpushed != delivery::Unpushed::refuse));
  }
  charge_machines(workspace_, summary_);
  for (const ClusterGraph& cluster : clusters_) {
    charge_disks(cluster, summary_);
    order_disruptions(graph_, plan_, cluster);
    summary_.append(check_quorum(graph_, plan_, cluster));
    if (options_.requests.any()) continue;
    if (cluster.distribution) summary_.append(cluster.distribution->check_plan());
    summary_.append(check_room_for_pods(cluster.roster, plan_.total.changes));
  }
  summary_.append(graph_.faults());
  warn_of_the_unseen();
  summary_.append(delivery_.unseen());
}

site::Stages Convergence::add_site(const ClusterGraph& cluster) {
  const fleet::Cluster& spec = cluster.roster.spec;
  site::Stages stages = site::add_resources(
      graph_, site_contexts_.emplace_back(workspace_.site_context(spec.name)), spec,
      delivery_.stored_secrets(spec.name), !cluster_api_.is_left_to_start(spec.name),
      vm_finder(workspace_, cluster.roster));
  for (const engine::Resource* token : stages.tokens) {
    graph_.order(*token, *cluster.vms_may_start);
    graph_.order(*token, *cluster.api_is_ready);
  }
  for (const engine::Resource* resource : stages.before_vms)
    graph_.order(*resource, *cluster.vms_may_start);
  for (const engine::Resource* resource : stages.after_keys)
    graph_.order(*cluster.has_secrets, *resource);
  for (const engine::Resource* resource : stages.after_ready)
    graph_.order(*cluster.api_is_ready, *resource);
  return stages;
}

void Convergence::warn_of_the_unseen() {
  for (const std::string& name : workspace_.cluster_names()) {
    if (workspace_.fleet().find_cluster(name) != nullptr) continue;
    summary_.warnings.push_back(
        fmt::format("cluster {0} is in the state but not in the file, and is left alone; "
                    "`slipway destroy -c {0}` deletes it",
                    name));
  }
  for (const Roster& roster : rosters_) {
    try {
      if (roster.cluster.state().is_initialised()) roster.cluster.surveyed_nodes();
    } catch (const Error& error) {
      summary_.warnings.push_back(
          fmt::format("the Nodes of {} are unknown: {}", roster.spec.name, error.what()));
    }
  }
}

/// In the draft, until the plan is approved.
void Convergence::record_intent(const Roster& roster) {
  if (options_.requests.any()) return;
  record_fixed_settings(roster);
  record_ranges(roster);
  record_cni(roster);
  const fleet::Cluster& spec = roster.spec;
  const Value runs = fleet::to_value(fleet::updated_lock(roster.fleet).clusters.at(spec.name));
  roster.cluster.state().edit([&](Value& data) {
    data.set("runs", runs).set("protected", spec.is_protected);
    if (!data["init"]["done"].is_true()) data.set("kubernetes", spec.kubernetes.str());
  });
}

engine::Report Convergence::carry_out(const engine::EventSink& sink) {
  // What the other commands change shows in the VMs themselves.
  const auto is_stamped = [&](const Roster& roster) {
    return !options_.requests.any() &&
           std::ranges::any_of(summary_.changes, [&](const engine::Change& change) {
             return change.address.cluster == roster.spec.name || change.address.cluster.empty();
           });
  };
  for (const Roster& roster : rosters_) {
    if (is_stamped(roster)) stamp_beginning(roster);
    roster.cluster.state().begin();
  }
  engine::Report report = engine::apply(graph_, plan_, workspace_.execution(), sink);
  for (const Roster& roster : rosters_) {
    if (is_stamped(roster) && !report.interrupted) stamp_end(roster);
  }
  return report;
}

}  // namespace slipway::compose
