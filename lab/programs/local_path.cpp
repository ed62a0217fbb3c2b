// local-path-provisioner: a claim gets a folder on the node that the scheduler chose for its pod.
// It needs no pod here, and serves any class that names it.

#include <fmt/core.h>

#include "lab/programs/volumes.hpp"

namespace slipway::lab::programs {
namespace {

constexpr const char* local_path_provisioner = "rancher.io/local-path";

void provision_folder(const Pass& pass, const Value& claim) {
  const std::string& node = annotation_of(claim, "volume.kubernetes.io/selected-node");
  const Value* kind = node.empty() ? nullptr : class_to_provision(pass, claim);
  if (kind == nullptr || (*kind)["provisioner"] != local_path_provisioner) return;
  Value volume = volume_for(claim, *kind);
  const Value* pod = pass.running("local-path-provisioner");
  const Value root =
      pod != nullptr ? Pass::settings(*pod)["path"] : (*kind)["parameters"]["nodePath"];
  const std::string path =
      fmt::format("{}/{}_{}_{}", root.is_null() ? "/var/lib/rancher/k3s/storage" : root.text(),
                  name_of(volume), namespace_of(claim), name_of(claim));
  const Value on_node = Value::map(
      {{"key", "kubernetes.io/hostname"}, {"operator", "In"}, {"values", Value::list({node})}});
  volume.at("spec").at("local").set("path", path);
  volume.at("spec")
      .at("nodeAffinity")
      .at("required")
      .at("nodeSelectorTerms")
      .push(Value::map({{"matchExpressions", Value::list({on_node})}}));
  if (!path.starts_with("/var/mnt/")) pass.outside.set_folder(node, path, true);
  pass.cluster.apply(volume, "local-path-provisioner");
}

class LocalPath final : public Program {
 public:
  void run(const Pass& pass) override {
    for (const Value& claim : pass.cluster.all("v1", "PersistentVolumeClaim"))
      provision_folder(pass, claim);
    for (const Value& volume : pass.cluster.all("v1", "PersistentVolume")) {
      if (!is_to_reclaim(volume) || provisioner_of(volume) != local_path_provisioner) continue;
      const Value& term = volume["spec"]["nodeAffinity"]["required"]["nodeSelectorTerms"][0];
      pass.outside.set_folder(term["matchExpressions"][0]["values"][0].text(),
                              volume["spec"]["local"]["path"].text(), false);
      pass.cluster.remove(Ref::of(volume));
    }
  }
};

}  // namespace

std::unique_ptr<Program> make_local_path() { return std::make_unique<LocalPath>(); }

}  // namespace slipway::lab::programs
