#include "lab/kube/fake/budgets.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "base/text.hpp"
#include "lab/kube/fake/refusal.hpp"
#include "lab/kube/fake/selectors.hpp"
#include "lab/kube/objects.hpp"

namespace slipway::lab::kube::fake {
namespace {

bool covers(const Value& budget, const Value& pod) {
  return namespace_of(budget) == namespace_of(pod) &&
         matches_labels(budget["spec"]["selector"], pod);
}

/// A number, or a percentage of the total, rounded up.
std::int64_t scaled(const Value& amount, std::int64_t total) {
  const std::string& text = amount.text();
  if (!text.ends_with('%')) return amount.to_int().value_or(0);
  return (parse_int(text.substr(0, text.size() - 1)).value_or(0) * total + 99) / 100;
}

/// The workload whose replica count includes the pod, or null.
const Value* scale_owner(const Store& store, const Value& object) {
  const Value& reference = controller_of(object);
  const std::string& kind = reference["kind"].text();
  if (!is_one_of(kind, {"ReplicaSet", "Deployment", "StatefulSet"})) return nullptr;
  const Value* owner = store.find(builtin(kind), namespace_of(object), reference["name"].text());
  const Value* above = owner == nullptr ? nullptr : scale_owner(store, *owner);
  return above != nullptr ? above : owner;
}

Value status_of(const Store& store, const Value& budget) {
  const Value& spec = budget["spec"];
  std::int64_t pods = 0;
  std::int64_t healthy = 0;
  std::int64_t replicas = 0;
  std::set<const Value*> owners;
  for (const auto& [key, pod] : store.all(builtin("Pod"))) {
    if (!covers(budget, pod)) continue;
    ++pods;
    if (is_ready(pod) && !is_terminating(pod)) ++healthy;
    const Value* owner = scale_owner(store, pod);
    if (owner != nullptr && owners.insert(owner).second) {
      replicas += (*owner)["spec"]["replicas"].to_int().value_or(0);
    }
  }
  const std::int64_t expected = spec["minAvailable"].to_int() ? pods : replicas;
  const std::int64_t desired =
      spec.contains("maxUnavailable")
          ? std::max<std::int64_t>(0, expected - scaled(spec["maxUnavailable"], expected))
          : scaled(spec["minAvailable"], expected);
  return Value::map(
      {{"observedGeneration", budget["metadata"]["generation"]},
       {"expectedPods", expected},
       {"currentHealthy", healthy},
       {"desiredHealthy", desired},
       {"disruptionsAllowed", expected > 0 ? std::max<std::int64_t>(0, healthy - desired) : 0}});
}

Refusal violation(const std::string& cause) {
  const Value entry = Value::map({{"reason", "DisruptionBudget"}, {"message", cause}});
  return {429, "TooManyRequests",
          "Cannot evict pod as it would violate the pod's disruption budget.",
          Value::map({{"causes", Value::list({entry})}})};
}

}  // namespace

void update_budgets(Store& store) {
  const Kind& kind = builtin("PodDisruptionBudget");
  for (Value& budget : store.copies(kind)) {
    store.put(kind, budget.set("status", status_of(store, budget)));
  }
}

void check_eviction(const Store& store, const Value& pod) {
  if (is_terminating(pod) || pod["status"]["phase"].text() != "Running") return;
  std::vector<const Value*> budgets;
  for (const auto& [key, budget] : store.all(builtin("PodDisruptionBudget"))) {
    if (covers(budget, pod)) budgets.push_back(&budget);
  }
  if (budgets.empty()) return;
  if (budgets.size() > 1) {
    throw Refusal(500, "",
                  "This pod has more than one PodDisruptionBudget, which the eviction subresource "
                  "does not support.");
  }
  const Value& budget = *budgets.front();
  const Value& status = budget["status"];
  const std::int64_t healthy = status["currentHealthy"].to_int().value_or(0);
  const std::int64_t desired = status["desiredHealthy"].to_int().value_or(0);
  if (!is_ready(pod) && ((desired > 0 && healthy >= desired) ||
                         budget["spec"]["unhealthyPodEvictionPolicy"].text() == "AlwaysAllow")) {
    return;
  }
  if (status["observedGeneration"] != budget["metadata"]["generation"]) {
    throw violation(fmt::format("The disruption budget {} is still being processed by the server.",
                                name_of(budget)));
  }
  if (status["disruptionsAllowed"].to_int() == 0) {
    throw violation(
        fmt::format("The disruption budget {} needs {} healthy pods and has {} currently",
                    name_of(budget), desired, healthy));
  }
}

}  // namespace slipway::lab::kube::fake
