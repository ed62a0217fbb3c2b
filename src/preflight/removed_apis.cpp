#include <set>

#include <fmt/core.h>

#include "base/text.hpp"
#include "fleet/model/kubernetes_removals.hpp"
#include "nodeconfig/talos/credentials.hpp"
#include "preflight/checks.hpp"

namespace slipway::preflight {
namespace {

std::string metric_label(const std::string& line, const std::string& name) {
  const std::string labels = replace_all(line, "{", ",");
  const std::size_t found = labels.find("," + name + "=\"");
  if (found == std::string::npos) return {};
  const std::size_t start = found + name.size() + 3;
  return labels.substr(start, labels.find('"', start) - start);
}

/// Each API server remembers, since it started, which deprecated resources it was asked for.
void add_requested(kube::Client& server, int minor, std::set<std::string>& requested) {
  for (const std::string& line : split(server.metrics(), '\n')) {
    if (!line.starts_with("apiserver_requested_deprecated_apis{") ||
        metric_label(line, "removed_release") != fmt::format("1.{}", minor)) {
      continue;
    }
    requested.insert(
        printable(fmt::format("{}/{}/{}", metric_label(line, "group"),
                              metric_label(line, "version"), metric_label(line, "resource"))));
  }
}

}  // namespace

engine::Diff check_removed_apis(const node::Roster& roster) {
  node::LiveCluster& cluster = roster.cluster;
  const node::ClusterRecord record = cluster.state().read();
  const Version& to = roster.spec.kubernetes;
  // One that has begun must be able to end.
  if (!cluster.state().is_initialised() || record.kubernetes_target || !record.kubernetes ||
      record.kubernetes->minor + 1 != to.minor)
    return {};
  engine::Diff findings;
  std::set<std::string> requested;
  for (const node::Peer& peer : cluster.control_planes()) {
    try {
      add_requested(*cluster.kube_at(nodeconfig::kubernetes_url(peer.address)), to.minor,
                    requested);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::transient) throw;
      findings.warnings.push_back(
          fmt::format("{} cannot say which removed APIs are in use: {}", peer.name, error.what()));
    }
  }
  if (findings.warnings.size() == cluster.control_planes().size()) return findings;
  for (const std::string& resource : fleet::resources_dropped_by(to.minor)) {
    const std::size_t count = cluster.kube().list("/apis/" + resource).size();
    if (count == 0) continue;
    findings.refusals.emplace_back(
        fmt::format("Kubernetes 1.{} drops {}, and cluster {} has {} of it", to.minor, resource,
                    cluster.name(), counted(count, "object")),
        "save and delete them first");
  }
  if (!requested.empty()) {
    findings.refusals.emplace_back(
        fmt::format("Kubernetes 1.{} removes {}, which something in cluster {} still asks for",
                    to.minor, join({requested.begin(), requested.end()}, ", "), cluster.name()),
        "update whatever does, which the audit log names; then `slipway reboot` the control "
        "planes, so that they forget those requests");
  }
  return findings;
}

}  // namespace slipway::preflight
