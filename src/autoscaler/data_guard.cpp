#include "autoscaler/data_guard.hpp"

#include <set>

#include "base/rpc_refusal.hpp"
#include "base/text.hpp"

namespace slipway::autoscaler {
namespace {

constexpr const char* no_scale_down_key = "cluster-autoscaler.kubernetes.io/scale-down-disabled";
/// A label, on the nodes where that annotation is the provider's own.
constexpr const char* holds_data_key = "slipway.dev/holds-data";

stake::Losses data_on(stake::Survey& survey, const std::vector<std::string>& nodes) {
  // The provider may not read pods. cluster-autoscaler itself spares those with a hostPath.
  stake::Losses losses = survey.of_files({.nodes = nodes, .follows_pods = false});
  if (const auto failure = survey.failure()) throw Error(*failure);
  return losses;
}

}  // namespace

void require_no_data(ProviderContext& context, const std::vector<std::string>& nodes) {
  stake::Survey survey(&context.kube);
  const stake::Losses losses = data_on(survey, nodes);
  if (losses.empty()) return;
  throw RpcRefusal(RpcCode::failed_precondition, "that would lose " + join(losses, "; "));
}

void mark_nodes_with_data(ProviderContext& context, const Record& record) {
  if (record.instances.empty()) return;
  std::set<std::string> marked;
  for (const Value& node : context.kube.list("/api/v1/nodes", {{"labelSelector", holds_data_key}}))
    marked.insert(node["metadata"]["name"].text());
  stake::Survey survey(&context.kube);
  for (const auto& [name, instance] : record.instances) {
    if (instance->stage < Stage::registered || instance->is_leaving) continue;
    const stake::Losses losses = data_on(survey, {name});
    if (losses.empty() != marked.contains(name)) continue;
    const auto node = context.kube.get(kube::node_path(name));
    if (!node ||
        (!losses.empty() && (*node)["metadata"]["annotations"][no_scale_down_key] == "true"))
      continue;
    const Value flag = losses.empty() ? Value() : Value("true");
    Value patch;
    patch.at("metadata").at("labels").set(holds_data_key, flag);
    patch.at("metadata").at("annotations").set(no_scale_down_key, flag);
    context.kube.patch(kube::node_path(name), patch);
    context.telemetry.log(
        Level::info,
        losses.empty() ? "it holds no data any more" : "it is kept for " + join(losses, "; "),
        log_fields(*instance));
  }
}

}  // namespace slipway::autoscaler
