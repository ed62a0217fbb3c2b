#include "delivery/readiness.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.hpp"
#include "base/value_paths.hpp"
#include "delivery/ledger.hpp"
#include "delivery/objects.hpp"
#include "delivery/pod_reasons.hpp"
#include "gitops/objects.hpp"
#include "gitops/platform.hpp"

namespace slipway::delivery {
namespace {

using gitops::Probe;
using Why = std::optional<std::string>;

std::int64_t count_in(const Value& number) { return number.to_int().value_or(0); }

Why shortfall_of(const Value& workload) {
  const std::string& kind = workload["kind"].text();
  const Value& spec = workload["spec"];
  const Value& status = workload["status"];
  if (!is_current(workload, status)) return "its controller has not seen it yet";
  const bool is_daemon = kind == "DaemonSet";
  const std::int64_t wanted = is_daemon ? count_in(status["desiredNumberScheduled"])
                                        : spec["replicas"].to_int().value_or(1);
  if (is_daemon && wanted == 0) return "no node fits its node selector and tolerations";
  std::int64_t ready = count_in(status[is_daemon ? "numberReady" : "readyReplicas"]);
  if (kind == "Deployment") ready = count_in(status["availableReplicas"]);
  if (ready < wanted) return fmt::format("{} of {} ready", ready, wanted);

  const Value& strategy = spec["updateStrategy"];
  if (strategy["type"].text() == "OnDelete") return std::nullopt;
  const std::int64_t updated =
      count_in(status[is_daemon ? "updatedNumberScheduled" : "updatedReplicas"]);
  if (updated < wanted - count_in(strategy["rollingUpdate"]["partition"])) {
    return fmt::format("{} of {} updated", updated, wanted);
  }
  if (kind == "Deployment" && count_in(status["replicas"]) > updated) return "old pods still serve";
  return std::nullopt;
}

Why why_nodes_wait(kube::Client& kube) {
  for (const Value& node : kube.list("/api/v1/nodes")) {
    const bool is_tainted =
        std::ranges::any_of(node["spec"]["taints"].items(), [](const Value& taint) {
          return taint["key"].text() == "node.cloudprovider.kubernetes.io/uninitialized";
        });
    // A Node from before the controller was added has neither the taint nor an id, and needs none.
    if (!is_tainted) continue;
    return fmt::format("the cloud controller has not initialised node {}; its log says why",
                       quoted(node["metadata"]["name"]));
  }
  return std::nullopt;
}

Why why_no_address(const Value& service, const std::string& expected) {
  std::vector<std::string> addresses;
  for (const Value& entry : service["status"]["loadBalancer"]["ingress"].items()) {
    addresses.push_back(quoted(entry.contains("ip") ? entry["ip"] : entry["hostname"]));
  }
  if (addresses.empty()) return "it has no load-balancer address";
  if (expected.empty() || is_one_of(expected, addresses)) return std::nullopt;
  return fmt::format("it has the address {}, not {}", join(addresses, ", "), expected);
}

Why why_fails(const Value& live, const Probe& probe) {
  if (probe.test == Probe::Test::has_address) return why_no_address(live, probe.expected);
  if (probe.test == Probe::Test::condition) {
    const Value& condition = condition_of(live, probe.subject);
    if (holds(condition)) return std::nullopt;
    const std::string message = quoted(condition["message"]);
    return fmt::format("not {}{}", probe.subject, message.empty() ? "" : ": " + message);
  }
  if (probe.test == Probe::Test::exists) return std::nullopt;
  const Value& field = value_at(live, probe.subject);
  const std::vector<std::string> listed = split(probe.expected, ',');
  if (probe.test == Probe::Test::no_key) {
    const auto found =
        std::ranges::find_if(listed, [&](const auto& key) { return field.contains(key); });
    return found == listed.end() ? std::nullopt
                                 : Why(fmt::format("{} has {}", probe.subject, *found));
  }
  if (is_one_of(field.text(), listed)) return std::nullopt;
  return fmt::format("{} is \"{}\", not \"{}\"", probe.subject, quoted(field),
                     join(listed, "\" or \""));
}

}  // namespace

Why why_not_rolled_out(kube::Client& kube, const Value& workload) {
  const Why shortfall = shortfall_of(workload);
  if (!shortfall) return std::nullopt;
  const std::string reason = reason_in_pods(kube, workload);
  return fmt::format("{}: {}{}", title_of(workload), *shortfall,
                     reason.empty() ? "" : "; " + reason);
}

Why why_not_ready(kube::Client& kube, const Probe& probe) {
  if (probe.test == Probe::Test::nodes_initialized) return why_nodes_wait(kube);
  const Value object =
      gitops::make_object(probe.api_version, probe.kind, probe.name, probe.namespace_name);
  const auto live =
      probe.test == Probe::Test::exists ? look_up_metadata(kube, object) : look_up(kube, object);
  if (!live) return title_of(object) + " does not exist";
  if (probe.test == Probe::Test::rolled_out) return why_not_rolled_out(kube, *live);
  const Why why = why_fails(*live, probe);
  return why ? Why(title_of(object) + ": " + *why) : std::nullopt;
}

std::vector<Value> workloads_of(const Target& target, const gitops::Unit& unit) {
  const std::string mark = join({target.name(), "component", unit.name}, "/");
  const std::string tracker = gitops::engine_object_name(target.name(), unit.name);
  std::vector<Value> workloads;
  for (const std::string kind : {"Deployment", "DaemonSet", "StatefulSet"}) {
    for (Value& workload : target.kube().list(fmt::format("/apis/apps/v1/{}s", to_lower(kind)))) {
      if (workload["metadata"]["annotations"][owner_key].text() == mark ||
          is_tracked_by(workload, tracker)) {
        workloads.push_back(std::move(workload.set("kind", kind)));
      }
    }
  }
  return workloads;
}

Why why_not_ready(const Target& target, const gitops::Unit& unit) {
  kube::Client& kube = target.kube();
  for (const Probe& probe : unit.ready) {
    if (Why why = why_not_ready(kube, probe)) return why;
  }
  for (const Value& object : unit.objects) {
    if (is_lasting(object) && !look_up_metadata(kube, object))
      return title_of(object) + " does not exist";
  }
  if (!unit.ready_needs_all_workloads) return std::nullopt;
  for (const Value& workload : workloads_of(target, unit)) {
    // A chart may well hold a DaemonSet for nodes of a kind that this cluster lacks.
    if (is_current(workload, workload["status"]) &&
        workload["status"]["desiredNumberScheduled"].to_int() == 0) {
      continue;
    }
    if (Why why = why_not_rolled_out(kube, workload)) return why;
  }
  return std::nullopt;
}

engine::Waiting waiting_for_readiness(std::string seen, Duration timeout) {
  return {"it to be ready", std::move(seen), timeout,
          "fix that and run `slipway apply` again; `slipway status` shows every component", 3s};
}

Readiness::Readiness(engine::Address address, const Target& target, gitops::Unit unit)
    : Step(std::move(address)), target_(target), unit_(std::move(unit)) {}

Readiness::Readiness(engine::Address address, const Target& target, std::vector<Probe> probes,
                     Duration timeout)
    : Step(std::move(address)), target_(target) {
  unit_.ready = std::move(probes);
  unit_.timeout = timeout;
}

engine::Outcome Readiness::act(const engine::ReportTransfer& /*report*/) {
  try {
    if (const Why why = why_not_ready(target_, unit_)) {
      return waiting_for_readiness(*why, unit_.timeout);
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::transient) throw;
    return waiting_for_readiness(error.what(), unit_.timeout);
  }
  return engine::Done{"ready"};
}

}  // namespace slipway::delivery
