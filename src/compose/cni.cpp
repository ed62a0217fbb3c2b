#include "compose/cni.hpp"

#include <set>

#include <fmt/core.h>

#include "base/text.hpp"
#include "fleet/cni.hpp"
#include "fleet/staying.hpp"
#include "nodeconfig/k3s/config.hpp"
#include "nodeconfig/talos/machine_config.hpp"

namespace slipway::compose {
namespace {

using Cnis = std::set<std::string>;

std::string listed(const Cnis& cnis) { return join({cnis.begin(), cnis.end()}, " and "); }

bool k3s_has_flannel(const Value& critical_settings) {
  return !critical_settings.is_null() && critical_settings["flannel-backend"] != "none";
}

bool wants_bundled_cni(const fleet::Fleet& fleet, const fleet::Cluster& spec) {
  if (spec.distribution == fleet::Distribution::k3s)
    return k3s_has_flannel(nodeconfig::k3s_critical_settings(spec));
  return spec.distribution == fleet::Distribution::talos &&
         pod_network_of(nodeconfig::sample_config(fleet, spec, spec.nodes.front())).cni ==
             "flannel";
}

Cnis wanted_cnis(const Roster& roster) {
  Cnis cnis;
  if (wants_bundled_cni(roster.fleet, roster.spec)) cnis.insert(fleet::bundled_cni);
  for (const fleet::Component& component : running_components(roster.spec))
    cnis.insert(cni_of(component));
  cnis.erase("");
  return cnis;
}

Cnis running_cnis(node::Cluster& cluster) {
  Cnis cnis;
  // k3s's is part of its own process.
  if (k3s_has_flannel(cluster.state().get({"k3s", "critical"}))) cnis.insert(fleet::bundled_cni);
  for (const Value& set : cluster.kube().list("/apis/apps/v1/daemonsets")) {
    if (!set["metadata"].contains("deletionTimestamp"))
      cnis.insert(fleet::cni_with_daemon_set(set["metadata"]["name"].text()));
  }
  cnis.erase("");
  return cnis;
}

Cnis present_cnis(node::Cluster& cluster) {
  if (!cluster.state().is_initialised()) return {};
  try {
    return running_cnis(cluster);
  } catch (const Error&) {
    const std::vector<std::string> recorded = cluster.state().get({"cnis"}).to_strings();
    return {recorded.begin(), recorded.end()};
  }
}

std::string way_to_one_cni(const fleet::Cluster& spec, const Cnis& wanted, const Cnis& present) {
  if (!wanted.contains(fleet::bundled_cni)) {
    return present.empty() ? "keep one of them"
                           : "put the file back, or move the cluster over as docs/components.md "
                             "describes under \"Changing the CNI\"";
  }
  return spec.distribution == fleet::Distribution::k3s
             ? "turn flannel off in a new cluster, with k3s: {config: {flannel-backend: none}}"
             : "turn flannel off, with talos: {patches: [cluster: {network: {cni: {name: none}}}]}";
}

}  // namespace

engine::Diff check_cni(const Roster& roster) {
  const Cnis wanted = wanted_cnis(roster);
  if (wanted.empty()) return {};
  const Cnis present = present_cnis(roster.cluster);
  Cnis all = wanted;
  all.insert(present.begin(), present.end());
  // A second one that someone else has installed is for `status` to report.
  const bool is_only_theirs = wanted == Cnis{fleet::bundled_cni} && all == present;
  if (all.size() < 2 || is_only_theirs) return {};
  return {.refusals = {Error(
              fmt::format("cluster {} would have two CNIs: {}", roster.spec.name, listed(all)),
              way_to_one_cni(roster.spec, wanted, present))}};
}

void record_cni(const Roster& roster) {
  const Cnis wanted = wanted_cnis(roster);
  // With none in the file, the cluster has one that the user has installed.
  const Value names =
      wanted.empty() ? Value::list({"your own"}) : Value::strings({wanted.begin(), wanted.end()});
  roster.cluster.state().edit([&](Value& data) { data.set("cnis", names); });
}

std::optional<std::string> cni_problem(node::Cluster& cluster) {
  const Cnis cnis = running_cnis(cluster);
  if (cnis.size() < 2) return std::nullopt;
  return "it runs two CNIs: " + listed(cnis);
}

}  // namespace slipway::compose
