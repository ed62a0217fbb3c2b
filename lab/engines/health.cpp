#include "lab/engines/health.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "lab/kube/objects.hpp"

namespace slipway::lab::engines {
namespace {

using kube::condition_of;

Health healthy_if(bool holds, std::string otherwise = {}) {
  return holds ? Health{"Healthy"} : Health{"Progressing", std::move(otherwise)};
}

bool is_observed(const Value& object) {
  return object["status"]["observedGeneration"] == object["metadata"]["generation"];
}

Health rollout(const Value& workload) {
  const Value& status = workload["status"];
  const auto count = [&](const char* field) { return status[field].to_int().value_or(0); };
  const bool is_daemon = workload["kind"].text() == "DaemonSet";
  const std::int64_t wanted = is_daemon ? count("desiredNumberScheduled")
                                        : workload["spec"]["replicas"].to_int().value_or(1);
  const std::int64_t updated = count(is_daemon ? "updatedNumberScheduled" : "updatedReplicas");
  const std::int64_t ready = count(is_daemon ? "numberAvailable" : "readyReplicas");
  if (!is_observed(workload)) return {"Progressing", "Waiting for the spec update to be observed"};
  if (condition_of(workload, "Progressing")["reason"].text() == "ProgressDeadlineExceeded") {
    return {"Degraded", fmt::format(R"(Deployment "{}" exceeded its progress deadline)",
                                    kube::name_of(workload))};
  }
  return healthy_if(
      updated >= wanted && ready >= wanted && count("replicas") <= updated,
      fmt::format("Waiting for rollout to finish: {} of {} updated replicas are available...",
                  std::min(ready, updated), wanted));
}

/// For the kinds that both engines judge alike.
Health builtin_health(const Value& object) {
  const std::string& kind = object["kind"].text();
  if (kube::is_terminating(object)) return {"Progressing", "Pending deletion"};
  if (kind == "Deployment" || kind == "DaemonSet" || kind == "StatefulSet") return rollout(object);
  if (kind == "Job") {
    const Value& failure = condition_of(object, "Failed");
    if (failure["status"].is_true() || failure["status"] == "True") {
      return {"Degraded", failure["message"].text()};
    }
    return healthy_if(condition_of(object, "Complete")["status"] == "True");
  }
  if (kind == "Pod") return healthy_if(kube::is_ready(object) || kube::has_finished(object));
  if (kind == "PersistentVolumeClaim") return healthy_if(object["status"]["phase"] == "Bound");
  if (kind == "CustomResourceDefinition") {
    return healthy_if(condition_of(object, "Established")["status"] == "True");
  }
  return {};
}

Health by_condition(const Value& object, const char* type, const char* when_false) {
  const Value& condition = condition_of(object, type);
  if (condition["status"] == "False") return {when_false, condition["message"].text()};
  return healthy_if(condition["status"] == "True");
}

}  // namespace

Health argocd_health(const Value& object) {
  if (Health known = builtin_health(object); !known.status.empty()) return known;
  const std::string& kind = object["kind"].text();
  const Value& status = object["status"];
  if (kind == "Service" || kind == "Ingress") {
    return healthy_if((kind == "Service" && object["spec"]["type"] != "LoadBalancer") ||
                      !status["loadBalancer"]["ingress"].empty());
  }
  if (kind.ends_with("SecretStore") || kind == "ExternalSecret" || kind.ends_with("Issuer")) {
    return by_condition(object, "Ready", "Degraded");
  }
  if (kind == "Certificate") return by_condition(object, "Ready", "Progressing");
  if (kind == "Prometheus" || kind == "APIService") {
    return by_condition(object, "Available", "Progressing");
  }
  if (kind != "CephCluster") return {};
  const std::string& ceph = status["ceph"]["health"].text();
  if (ceph == "HEALTH_ERR" || ceph == "HEALTH_WARN") return {"Degraded", "Ceph health is " + ceph};
  return healthy_if(ceph == "HEALTH_OK", "Ceph health is " + ceph);
}

Health kstatus(const Value& object) {
  if (object.is_null()) return {"Progressing", "NotFound"};
  if (Health known = builtin_health(object); !known.status.empty()) return known;
  // Flux's own CRDs default the field to -1.
  const bool tells_generation = object["status"].contains("observedGeneration") ||
                                contains(object["apiVersion"].text(), ".toolkit.fluxcd.io/");
  if (tells_generation && !is_observed(object)) return {"Progressing"};
  if (condition_of(object, "Stalled")["status"] == "True") return {"Degraded"};
  return healthy_if(condition_of(object, "Ready").is_null() || kube::is_ready(object));
}

}  // namespace slipway::lab::engines
