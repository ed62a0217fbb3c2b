#include "lab/engines/manifests.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.hpp"
#include "base/yaml.hpp"
#include "lab/charts/render.hpp"

namespace slipway::lab::engines {

std::string group_of(const std::string& api_version) {
  const std::size_t slash = api_version.find('/');
  return slash == std::string::npos ? "" : api_version.substr(0, slash);
}

std::string identity_of(const Ref& ref) {
  return group_of(ref.api_version) + "/" + ref.kind + ":" + ref.ns + "/" + ref.name;
}

bool is_crd(const Value& object) { return object["kind"].text() == "CustomResourceDefinition"; }

bool is_hook(const Value& object, const std::string& event) {
  const std::string& events = annotation_of(object, "helm.sh/hook");
  return !events.empty() && contains(events, event);
}

void place(View& cluster, Value& object, const std::string& ns) {
  if (!cluster.is_namespaced(Ref::of(object))) {
    object.at("metadata").erase("namespace");
  } else if (namespace_of(object).empty() && !ns.empty()) {
    object.at("metadata").set("namespace", ns);
  }
}

void sort_for_apply(std::vector<Value>& objects) {
  static const std::vector<std::string> order = split(
      "Namespace NetworkPolicy ResourceQuota LimitRange PodDisruptionBudget ServiceAccount Secret "
      "ConfigMap StorageClass PersistentVolume PersistentVolumeClaim CustomResourceDefinition "
      "ClusterRole ClusterRoleBinding Role RoleBinding Service DaemonSet Pod Deployment "
      "StatefulSet Job CronJob IngressClass Ingress APIService",
      ' ');
  sort_by(objects, [](const Value& object) {
    const std::string& kind = object["kind"].text();
    if (kind.ends_with("WebhookConfiguration")) return std::ssize(order) + 1;
    return std::ranges::find(order, kind) - order.begin();
  });
}

bool defines_kind(const std::vector<Value>& objects, const Ref& ref) {
  return std::ranges::any_of(objects, [&](const Value& object) {
    return is_crd(object) && object["spec"]["group"].text() == group_of(ref.api_version) &&
           object["spec"]["names"]["kind"].text() == ref.kind;
  });
}

std::string tidy_path(const std::string& path) {
  std::vector<std::string> parts = split(path, '/');
  std::erase_if(parts, [](const std::string& part) { return part.empty() || part == "."; });
  return join(parts, "/");
}

std::string within(const std::string& folder, const std::string& name) {
  return folder.empty() ? name : folder + "/" + name;
}

bool has_folder(const git::Tree& tree, const std::string& folder) {
  const auto first = tree.lower_bound(within(folder, ""));
  return folder.empty() || (first != tree.end() && first->first.starts_with(folder + "/"));
}

bool has_kustomization(const git::Tree& tree, const std::string& folder) {
  return tree.contains(within(folder, "kustomization.yaml")) ||
         tree.contains(within(folder, "kustomization.yml"));
}

std::vector<Value> read_folder(const git::Tree& tree, const std::string& folder, bool recurse) {
  const std::string prefix = within(folder, "");
  std::vector<Value> objects;
  for (const auto& [path, text] : tree) {
    if (!path.starts_with(prefix) || (!recurse && contains(path.substr(prefix.size()), "/")) ||
        !is_one_of(path.substr(path.rfind('.') + 1), {"yaml", "yml", "json"})) {
      continue;
    }
    for (Value& object : parse_yaml_documents(text, {.file = path})) {
      const Ref ref = Ref::of(object);
      if (ref.api_version.empty() || ref.kind.empty() || ref.name.empty()) {
        throw Error(fmt::format(
            "failed to decode Kubernetes YAML from {}: missing Resource metadata", path));
      }
      objects.push_back(std::move(object));
    }
  }
  return objects;
}

std::vector<Value> kustomized(const std::vector<Value>& objects, Value settings) {
  if (objects.empty() || settings.empty()) return objects;
  settings.set("resources", Value::list({"objects.yaml"}));
  return charts::kustomize(
      {{"objects.yaml", to_yaml_documents(objects)}, {"kustomization.yaml", to_yaml(settings)}},
      "");
}

}  // namespace slipway::lab::engines
