#include "gitops/objects.hpp"

#include <fmt/core.h>

#include "base/json.hpp"
#include "base/yaml.hpp"
#include "gitops/claim_guard.hpp"
#include "platform/resolve.hpp"

namespace slipway::gitops {
namespace {

// The policy is evaluated once for each PersistentVolume. cluster-autoscaler taints a node before
// it drains it, and gives the node up if it cannot.
constexpr std::string_view scale_down_guard_text = R"yaml(
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: slipway-keeps-nodes}
spec:
  paramKind: {apiVersion: v1, kind: PersistentVolume}
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [nodes]}
  matchConditions:
    - name: chosen-for-scale-down
      expression: >-
        has(object.spec.taints) &&
        object.spec.taints.exists(t, t.key == 'ToBeDeletedByClusterAutoscaler') &&
        !(has(oldObject.spec.taints) &&
        oldObject.spec.taints.exists(t, t.key == 'ToBeDeletedByClusterAutoscaler'))
  validations:
    - expression: >-
        !has(params.spec.claimRef) || !has(params.spec.nodeAffinity) ||
        !params.spec.nodeAffinity.required.nodeSelectorTerms.all(term,
        (has(term.matchExpressions) && term.matchExpressions.exists(e,
        e.operator == 'In' && e.values == [object.metadata.name])) ||
        (has(term.matchFields) && term.matchFields.exists(e,
        e.operator == 'In' && e.values == [object.metadata.name])))
      message: this node holds a volume, so slipway keeps it from being scaled down
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: slipway-keeps-nodes}
spec:
  policyName: slipway-keeps-nodes
  paramRef: {selector: {}, parameterNotFoundAction: Allow}
  validationActions: [Deny]
)yaml";

Value external_secret(const SecretNeed& need) {
  Value data;
  // The catalogue names each ClusterSecretStore as references name its store.
  const std::string store = need.is_confined ? platform::confined_store(need.namespace_name)
                                             : references_of(need).at(0).source;
  for (const SecretKey& key : need.keys) {
    const fleet::SecretRef& ref = key.ingredients.front().ref;
    Value remote;
    if (!need.store_path.empty()) {
      remote.set("key", need.store_path).set("property", key.name);
    } else {
      remote.set("key", ref.name);
      if (!ref.key.empty()) remote.set("property", ref.key);
    }
    data.push(Value::map({{"secretKey", key.name}, {"remoteRef", remote}}));
  }
  Value target = Value::map({{"name", need.name}});
  for (const auto& [key, value] : need.labels) {
    target.at("template").at("metadata").at("labels").set(key, value);
  }
  return make_object("external-secrets.io/v1", "ExternalSecret", need.name, need.namespace_name)
      .set("spec", Value::map({{"refreshInterval", "5m"},
                               {"secretStoreRef",
                                Value::map({{"kind", "ClusterSecretStore"}, {"name", store}})},
                               {"target", target},
                               {"data", data}}));
}

/// Only one in the operator's own namespace may write to another.
Value doppler_secret(const fleet::StoreSettings& doppler, const SecretNeed& need) {
  Value spec;
  spec.at("tokenSecret").set("name", "doppler-token");
  for (const char* key : {"project", "config"}) {
    if (!doppler.texts.at(key).empty()) spec.set(key, doppler.texts.at(key));
  }
  spec.at("managedSecret").set("name", need.name).set("namespace", need.namespace_name);
  for (const SecretKey& key : need.keys) {
    const std::string& name = key.ingredients.front().ref.name;
    spec.at("secrets").push(name);
    spec.at("processors").at(name).set("type", "plain").set("asName", key.name);
  }
  return make_object("secrets.doppler.com/v1alpha1", "DopplerSecret",
                     need.namespace_name + "." + need.name, "doppler-operator-system")
      .set("spec", spec);
}

/// A policy and its binding, which deny the deletion of those resources unless `allowed` holds.
void add_deletion_policy(std::vector<Value>& objects, const std::string& name,
                         const std::vector<std::string>& resources, const std::string& allowed,
                         const std::string& message) {
  const std::string version = "admissionregistration.k8s.io/v1";
  Value policy = make_object(version, "ValidatingAdmissionPolicy", name);
  protect(policy);
  policy.at("spec")
      .at("matchConstraints")
      .at("resourceRules")
      .push(Value::map({{"apiGroups", Value::list({""})},
                        {"apiVersions", Value::list({"v1"})},
                        {"operations", Value::list({"DELETE"})},
                        {"resources", Value::strings(resources)}}));
  policy.at("spec")
      .at("validations")
      .push(Value::map({{"expression", allowed}, {"message", message}}));

  Value binding = make_object(version, "ValidatingAdmissionPolicyBinding", name);
  protect(binding);
  binding.at("spec").set("policyName", name).set("validationActions", Value::list({"Deny"}));
  objects.insert(objects.end(), {policy, binding});
}

}  // namespace

Value make_object(const std::string& api_version, const std::string& kind, const std::string& name,
                  const std::string& namespace_name) {
  Value object = Value::map({{"apiVersion", api_version}, {"kind", kind}});
  object.at("metadata").set("name", name);
  if (!namespace_name.empty()) object.at("metadata").set("namespace", namespace_name);
  return object;
}

void protect(Value& object) {
  Value& annotations = object.at("metadata").at("annotations");
  const Value wanted = platform::keep_annotations();
  for (const Value::Entry& entry : wanted.entries()) {
    // Argo CD's are lists, to which the user may have put other options.
    const std::string stated = annotations[entry.key].text();
    const bool extend = entry.key.starts_with("argocd.") && !stated.empty();
    annotations.set(entry.key, (extend ? stated + "," : "") + entry.value.text());
  }
  annotations.set(flux_prune_key, "disabled");
}

std::vector<Value> scale_down_guard() { return parse_yaml_documents(scale_down_guard_text); }

std::vector<Value> admin_account_objects(const std::string& name) {
  const std::string rbac = "rbac.authorization.k8s.io";
  Value binding = make_object(rbac + "/v1", "ClusterRoleBinding", name);
  binding.at("roleRef")
      .set("apiGroup", rbac)
      .set("kind", "ClusterRole")
      .set("name", "cluster-admin");
  binding.at("subjects")
      .push(Value::map({{"kind", "ServiceAccount"}, {"name", name}, {"namespace", "kube-system"}}));

  // The token of such a Secret does not expire.
  Value token = make_object("v1", "Secret", name, "kube-system");
  token.at("metadata").at("annotations").set("kubernetes.io/service-account.name", name);
  token.set("type", "kubernetes.io/service-account-token");
  return {make_object("v1", "ServiceAccount", name, "kube-system"), binding, token};
}

Value store_object(const fleet::Fleet& fleet, const SecretNeed& need) {
  if (need.route == SecretRoute::doppler_secret) {
    return doppler_secret(*fleet.find_store(fleet::doppler_store), need);
  }
  return external_secret(need);
}

std::vector<Value> deletion_guard(const std::vector<std::string>& users) {
  std::vector<Value> objects;
  add_deletion_policy(
      objects, "slipway-keeps-data", {"namespaces", "persistentvolumeclaims", "persistentvolumes"},
      fmt::format("!(request.userInfo.username in {})", to_json(Value::strings(users))),
      "GitOps may not delete a namespace or a volume; delete it with kubectl");
  // A claim that a pod owns is scratch space, or one that its StatefulSet has scaled away.
  add_deletion_policy(
      objects, claim_guard_name, {"persistentvolumeclaims"},
      fmt::format("request.userInfo.username != "
                  "'system:serviceaccount:kube-system:generic-garbage-collector'"
                  " || !has(namespaceObject.metadata.annotations)"
                  " || !('{}' in namespaceObject.metadata.annotations)"
                  " || oldObject.metadata.ownerReferences.exists(owner, owner.kind == 'Pod')",
                  claim_guard_annotation),
      "a component's claim does not go with its owner; delete it with kubectl");
  return objects;
}

Value namespace_object(const Namespace& space) {
  Value object = make_object("v1", "Namespace", space.name);
  for (const auto& [key, value] : space.labels) object.at("metadata").at("labels").set(key, value);
  for (const auto& [key, value] : space.annotations) {
    object.at("metadata").at("annotations").set(key, value);
  }
  protect(object);
  return object;
}

}  // namespace slipway::gitops
