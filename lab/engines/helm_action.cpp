#include "lab/engines/helm_action.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/yaml.hpp"

namespace slipway::lab::engines {
namespace {

constexpr const char* helm_manager = "helm-controller";

void require_namespace(View& cluster, const std::string& name) {
  if (!cluster.find({"v1", "Namespace", "", name}).is_null()) return;
  throw Error(fmt::format(R"(create: failed to create: namespaces "{}" not found)", name));
}

}  // namespace

charts::Release release_of(const Value& helm_release) {
  const Value& spec = helm_release["spec"];
  const std::string& target = spec["targetNamespace"].text();
  charts::Release release{spec["releaseName"].text(),
                          target.empty() ? namespace_of(helm_release) : target};
  if (release.name.empty()) {
    release.name = (target.empty() ? "" : target + "-") + name_of(helm_release);
  }
  return release;
}

bool is_kept_by_helm(const Value& live) {
  return annotation_of(live, "helm.sh/resource-policy") == "keep";
}

HelmAction::HelmAction(const Pass& pass, Value helm_release, const charts::Chart& chart,
                       bool is_upgrade)
    : object(std::move(helm_release)),
      verb(is_upgrade ? "upgrade" : "install"),
      deadline_(pass.elapsed() + inside::go_duration(object["spec"]["timeout"], 5min)) {
  const Value& spec = object["spec"];
  charts::Release release = release_of(object);
  if (spec.contains("values")) release.values = to_yaml(spec["values"]);
  release.kubernetes_version = pass.context.config.version;
  namespace_ = release.ns;
  const Value& policy = spec[verb]["crds"];
  if (policy.is_null() ? !is_upgrade : policy != "Skip") crds_ = chart.folder_crds();
  for (Value& made : charts::render(chart, release)) {
    (is_hook(made) ? hooks_ : objects_).push_back(std::move(made));
  }
  for (const Value& renderer : spec["postRenderers"].items()) {
    objects_ = kustomized(objects_, renderer["kustomize"]);
  }
  sort_for_apply(objects_);
  for (Value& made : objects_) {
    Value& metadata = made.at("metadata");
    metadata.at("labels")
        .set("app.kubernetes.io/managed-by", "Helm")
        .set("helm.toolkit.fluxcd.io/name", name_of(object))
        .set("helm.toolkit.fluxcd.io/namespace", namespace_of(object));
    metadata.at("annotations")
        .set("meta.helm.sh/release-name", release.name)
        .set("meta.helm.sh/release-namespace", release.ns);
  }
}

std::string HelmAction::run_hooks(View& cluster, const std::string& event) {
  for (Value& hook : hooks_) {
    if (!is_hook(hook, event)) continue;
    place(cluster, hook, namespace_);
    const Ref ref = Ref::of(hook);
    if (std::ranges::count(started_hooks_, ref) == 0) {
      cluster.remove(ref);
      if (!cluster.find(ref).is_null()) return "the deletion of " + ref.name;
      cluster.apply(hook, helm_manager);
      started_hooks_.push_back(ref);
    }
    if (std::string waiting = unready_among(cluster, {ref}); !waiting.empty()) return waiting;
  }
  return {};
}

std::string HelmAction::step(View& cluster, Value& inventory) {
  const Value& spec = object["spec"];
  if (stage_ == Stage::crds) {
    if (spec["install"]["createNamespace"].is_true()) {
      cluster.ensure(kube::new_object("v1", "Namespace", "", namespace_), helm_manager);
    }
    require_namespace(cluster, spec.contains("storageNamespace") ? spec["storageNamespace"].text()
                                                                 : namespace_of(object));
    for (const Value& crd : crds_) cluster.apply(crd, helm_manager);
  } else if (stage_ == Stage::kinds) {
    for (Value& made : objects_) {
      const Ref ref = Ref::of(made);
      if (!cluster.knows(ref) && defines_kind(crds_, ref)) return "the CRD of " + ref.kind;
      if (!cluster.knows(ref)) {
        throw Error(fmt::format(
            "unable to build kubernetes objects from release manifest: resource mapping not found "
            R"(for name: "{}": no matches for kind "{}" in version "{}"; )"
            "ensure CRDs are installed first",
            ref.name, ref.kind, ref.api_version));
      }
      place(cluster, made, namespace_);
    }
  } else if (stage_ == Stage::apply) {
    for (const Value& made : objects_) cluster.apply(made, helm_manager);
    const Value applied = to_inventory(objects_);
    delete_dropped(cluster, inventory, applied, is_kept_by_helm);
    inventory = applied;
  } else if (stage_ == Stage::ready) {
    if (!spec[verb]["disableWait"].is_true())
      return unready_among(cluster, from_inventory(inventory));
  } else {
    return run_hooks(cluster, (stage_ == Stage::before ? "pre-" : "post-") + verb);
  }
  return {};
}

bool HelmAction::advance(const Pass& pass, View& cluster, Value& inventory) {
  for (; stage_ != Stage::done; stage_ = static_cast<Stage>(static_cast<int>(stage_) + 1)) {
    const std::string waiting = step(cluster, inventory);
    if (waiting.empty()) continue;
    if (pass.elapsed() < deadline_) return false;
    throw Error("timeout waiting for: " + waiting);
  }
  return true;
}

}  // namespace slipway::lab::engines
