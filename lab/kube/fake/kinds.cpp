#include "lab/kube/fake/kinds.hpp"

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"

namespace slipway::lab::kube::fake {
namespace {

constexpr bool namespaced = true;
constexpr bool global = false;

struct Row {
  const char* api_version;
  const char* name;
  const char* plural;
  bool is_namespaced;
  const char* fields;
};

constexpr const char* rbac = "rbac.authorization.k8s.io/v1";
constexpr const char* admission = "admissionregistration.k8s.io/v1";

constexpr Row rows[] = {
    {"v1", "Pod", "pods", namespaced, "spec status"},
    {"v1", "Node", "nodes", global, "spec status"},
    {"v1", "Namespace", "namespaces", global, "spec status"},
    {"v1", "ConfigMap", "configmaps", namespaced, "data binaryData immutable"},
    {"v1", "Secret", "secrets", namespaced, "data stringData type immutable"},
    {"v1", "Service", "services", namespaced, "spec status"},
    {"v1", "ServiceAccount", "serviceaccounts", namespaced,
     "secrets imagePullSecrets automountServiceAccountToken"},
    {"v1", "Endpoints", "endpoints", namespaced, "subsets"},
    {"v1", "Event", "events", namespaced, ""},
    {"v1", "LimitRange", "limitranges", namespaced, "spec"},
    {"v1", "ResourceQuota", "resourcequotas", namespaced, "spec status"},
    {"v1", "PersistentVolume", "persistentvolumes", global, "spec status"},
    {"v1", "PersistentVolumeClaim", "persistentvolumeclaims", namespaced, "spec status"},
    {"apps/v1", "Deployment", "deployments", namespaced, "spec status"},
    {"apps/v1", "ReplicaSet", "replicasets", namespaced, "spec status"},
    {"apps/v1", "DaemonSet", "daemonsets", namespaced, "spec status"},
    {"apps/v1", "StatefulSet", "statefulsets", namespaced, "spec status"},
    {"policy/v1", "PodDisruptionBudget", "poddisruptionbudgets", namespaced, "spec status"},
    {"coordination.k8s.io/v1", "Lease", "leases", namespaced, "spec"},
    {rbac, "Role", "roles", namespaced, "rules"},
    {rbac, "RoleBinding", "rolebindings", namespaced, "subjects roleRef"},
    {rbac, "ClusterRole", "clusterroles", global, "rules aggregationRule"},
    {rbac, "ClusterRoleBinding", "clusterrolebindings", global, "subjects roleRef"},
    {"apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions", global,
     "spec status"},
    {"batch/v1", "Job", "jobs", namespaced, "spec status"},
    {"batch/v1", "CronJob", "cronjobs", namespaced, "spec status"},
    {"autoscaling/v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers", namespaced,
     "spec status"},
    {"networking.k8s.io/v1", "Ingress", "ingresses", namespaced, "spec status"},
    {"networking.k8s.io/v1", "IngressClass", "ingressclasses", global, "spec"},
    {"networking.k8s.io/v1", "NetworkPolicy", "networkpolicies", namespaced, "spec"},
    {"storage.k8s.io/v1", "StorageClass", "storageclasses", global, ""},
    {"storage.k8s.io/v1", "CSIDriver", "csidrivers", global, "spec"},
    {"storage.k8s.io/v1", "VolumeAttachment", "volumeattachments", global, "spec status"},
    {"scheduling.k8s.io/v1", "PriorityClass", "priorityclasses", global,
     "value globalDefault description preemptionPolicy"},
    {"node.k8s.io/v1", "RuntimeClass", "runtimeclasses", global, "handler overhead scheduling"},
    {"apiregistration.k8s.io/v1", "APIService", "apiservices", global, "spec status"},
    {admission, "MutatingWebhookConfiguration", "mutatingwebhookconfigurations", global,
     "webhooks"},
    {admission, "ValidatingWebhookConfiguration", "validatingwebhookconfigurations", global,
     "webhooks"},
    {admission, "ValidatingAdmissionPolicy", "validatingadmissionpolicies", global, "spec status"},
    {admission, "ValidatingAdmissionPolicyBinding", "validatingadmissionpolicybindings", global,
     "spec"},
    {"authentication.k8s.io/v1", "TokenReview", "tokenreviews", global, "spec"},
};

Value group_list(const std::vector<Kind>& kinds) {
  std::map<std::string, std::vector<Value>> versions;
  for (const Kind& kind : kinds) {
    const std::string group = kind.group();
    if (group.empty()) continue;
    const Value version = Value::map({{"groupVersion", kind.api_version},
                                      {"version", kind.api_version.substr(group.size() + 1)}});
    if (std::ranges::count(versions[group], version) == 0) versions[group].push_back(version);
  }
  Value list = Value::map({{"kind", "APIGroupList"}, {"apiVersion", "v1"}});
  for (const auto& [group, served] : versions) {
    Value entry = Value::map({{"name", group}, {"preferredVersion", served.front()}});
    entry.at("versions").edit_items() = served;
    list.at("groups").push(entry);
  }
  return list;
}

Value resource_list(const std::vector<Kind>& kinds, std::string_view api_version) {
  Value resources;
  const auto add = [&](const Kind& kind, const std::string& name, const std::string& kind_name,
                       std::string_view verbs) {
    resources.push(Value::map({{"name", name},
                               {"namespaced", kind.is_namespaced},
                               {"kind", kind_name},
                               {"verbs", Value::strings(split(verbs, ' '))}}));
  };
  for (const Kind& kind : kinds) {
    if (kind.api_version != api_version) continue;
    add(kind, kind.plural, kind.name, "create delete get list patch update");
    if (kind.has_status) add(kind, kind.plural + "/status", kind.name, "get patch update");
    if (kind.resource() == "pods") add(kind, "pods/eviction", "Eviction", "create");
  }
  if (resources.is_null()) return {};
  return Value::map(
      {{"kind", "APIResourceList"}, {"groupVersion", api_version}, {"resources", resources}});
}

}  // namespace

std::string Kind::group() const {
  const std::size_t slash = api_version.find('/');
  return slash == std::string::npos ? "" : api_version.substr(0, slash);
}

std::string Kind::resource() const { return api_version == "v1" ? plural : plural + "." + group(); }

const std::vector<Kind>& builtin_kinds() {
  static const std::vector<Kind> kinds = [] {
    std::vector<Kind> all;
    for (const Row& row : rows) {
      all.push_back({row.api_version, row.name, row.plural, row.is_namespaced,
                     contains(row.fields, "status"), split(row.fields, ' ')});
    }
    return all;
  }();
  return kinds;
}

const Kind& builtin(std::string_view name) {
  for (const Kind& kind : builtin_kinds()) {
    if (kind.name == name) return kind;
  }
  throw Error(std::string(name) + " is not a built-in kind");
}

std::vector<Kind> kinds_defined_by(const Value& definition) {
  const Value& spec = definition["spec"];
  std::vector<Kind> kinds;
  for (const Value& version : spec["versions"].items()) {
    if (!version["served"].is_true()) continue;
    kinds.push_back({spec["group"].text() + "/" + version["name"].text(),
                     spec["names"]["kind"].text(), spec["names"]["plural"].text(),
                     spec["scope"].text() == "Namespaced",
                     version["subresources"].contains("status")});
  }
  return kinds;
}

Value discovery_document(const std::vector<Kind>& kinds, std::string_view path) {
  constexpr std::string_view groups = "/apis/";
  if (path == "/api")
    return Value::map({{"kind", "APIVersions"}, {"versions", Value::list({"v1"})}});
  if (path == "/apis") return group_list(kinds);
  if (path == "/api/v1") return resource_list(kinds, "v1");
  if (!path.starts_with(groups) || path == "/apis/v1") return {};
  return resource_list(kinds, path.substr(groups.size()));
}

}  // namespace slipway::lab::kube::fake
