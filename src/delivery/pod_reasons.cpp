#include "delivery/pod_reasons.hpp"

#include <fmt/core.h>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "delivery/objects.hpp"

namespace slipway::delivery {
namespace {

std::string neighbours_path(const Value& object, const std::string& resource) {
  return fmt::format("/api/v1/namespaces/{}/{}",
                     percent_encode(object["metadata"]["namespace"].text()), resource);
}

std::string with_message(const Value& state) {
  const std::string message = quoted(state["message"]);
  return quoted(state["reason"]) + (message.empty() ? "" : ": " + message);
}

/// The latest warning, or the pull that has begun since.
std::string latest_news(kube::Client& kube, const Value& object) {
  Value latest;
  const std::string selector = "involvedObject.uid=" + object["metadata"]["uid"].text();
  for (const Value& event :
       kube.list(neighbours_path(object, "events"), {{"fieldSelector", selector}})) {
    const bool is_pulling =
        event["reason"].text() == "Pulling" && object["status"]["phase"].text() == "Pending";
    if ((event["type"].text() == "Warning" || is_pulling) &&
        event["lastTimestamp"].text() >= latest["lastTimestamp"].text()) {
      latest = event;
    }
  }
  return with_message(latest);
}

std::string describe_exit(const Value& ended) {
  return fmt::format("{} with status {}", with_message(ended), ended["exitCode"].text());
}

std::string reason_of_container(const Value& container) {
  const Value& state = container["state"];
  const std::string name = quoted(container["name"]);
  if (state["terminated"]["exitCode"].to_int().value_or(0) != 0) {
    return fmt::format("{} ended: {}", name, describe_exit(state["terminated"]));
  }
  const std::string& reason = state["waiting"]["reason"].text();
  if (is_one_of(reason, {"", "ContainerCreating", "PodInitializing"})) return "";
  const Value& last = container["lastState"]["terminated"];
  if (reason != "CrashLoopBackOff" || last.is_null()) return with_message(state["waiting"]);
  return fmt::format("CrashLoopBackOff: {} keeps ending: {}", name, describe_exit(last));
}

std::string selector_of(const Value& workload) {
  std::vector<std::string> terms;
  const Value& selector = workload["spec"]["selector"];
  const Value& labels = selector.contains("matchLabels")
                            ? selector["matchLabels"]
                            : workload["spec"]["template"]["metadata"]["labels"];
  for (const Value::Entry& label : labels.entries()) {
    terms.push_back(label.key + "=" + label.value.text());
  }
  return join(terms, ",");
}

}  // namespace

std::string reason_of_pod(kube::Client& kube, const Value& pod) {
  if (const Value& scheduled = condition_of(pod, "PodScheduled");
      !scheduled.is_null() && !holds(scheduled)) {
    return with_message(scheduled);
  }
  for (const char* list : {"initContainerStatuses", "containerStatuses"}) {
    for (const Value& container : pod["status"][list].items()) {
      if (std::string reason = reason_of_container(container); !reason.empty()) return reason;
    }
  }
  if (pod["status"].contains("reason")) return with_message(pod["status"]);
  // A volume that does not mount and a probe that fails show only here.
  return latest_news(kube, pod);
}

std::string reason_in_pods(kube::Client& kube, const Value& workload) {
  const std::string selector = selector_of(workload);
  std::string unexplained;
  if (!selector.empty()) {
    for (const Value& pod :
         kube.list(neighbours_path(workload, "pods"), {{"labelSelector", selector}})) {
      if (holds(condition_of(pod, "Ready")) || pod["metadata"].contains("deletionTimestamp")) {
        continue;
      }
      const std::string state =
          quoted(pod["status"]["containerStatuses"][0]["state"]["waiting"]["reason"]);
      unexplained = fmt::format("pod {}: {}", quoted(pod["metadata"]["name"]),
                                state.empty() ? "not Ready" : state);
      if (const std::string reason = reason_of_pod(kube, pod); !reason.empty()) {
        return fmt::format("pod {}: {}", quoted(pod["metadata"]["name"]), reason);
      }
    }
  }
  if (const Value& failure = condition_of(workload, "ReplicaFailure"); holds(failure)) {
    return with_message(failure);
  }
  // An event outlives its cause, so a pod that exists outranks one that says it could not.
  return unexplained.empty() ? latest_news(kube, workload) : unexplained;
}

}  // namespace slipway::delivery
