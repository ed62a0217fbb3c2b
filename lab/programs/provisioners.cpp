// Any storage driver: a claim gets its volume once a pod `provisions` for its class.

#include <algorithm>

#include "lab/programs/volumes.hpp"

namespace slipway::lab::programs {
namespace {

std::string volume_name(const Value& claim) { return "pvc-" + claim["metadata"]["uid"].text(); }

bool is_provided(const Pass& pass, const Value& provisioner) {
  return std::ranges::any_of(pass.cluster.all("v1", "Pod"), [&](const Value& pod) {
    return Pass::settings(pod)["provisions"] == provisioner && kube::is_ready(pod);
  });
}

void provision(const Pass& pass, const Value& claim) {
  const Value* kind = class_to_provision(pass, claim);
  if (kind == nullptr || !is_provided(pass, (*kind)["provisioner"])) return;
  Value volume = volume_for(claim, *kind);
  // Not a CSI volume, which the real controllers would try to attach, and on no node.
  volume.at("spec").set(
      "nfs", Value::map({{"server", "lab.invalid"}, {"path", "/" + volume_name(claim)}}));
  pass.cluster.apply(volume, "provisioner");
}

class Provisioners final : public Program {
 public:
  void run(const Pass& pass) override {
    for (const Value& claim : pass.cluster.all("v1", "PersistentVolumeClaim"))
      provision(pass, claim);
    for (const Value& volume : pass.cluster.all("v1", "PersistentVolume")) {
      if (is_to_reclaim(volume) && is_provided(pass, provisioner_of(volume)))
        pass.cluster.remove(Ref::of(volume));
    }
  }
};

}  // namespace

const Value* class_to_provision(const Pass& pass, const Value& claim) {
  if (claim["spec"].contains("volumeName") ||
      !pass.cluster.find({"v1", "PersistentVolume", "", volume_name(claim)}).is_null()) {
    return nullptr;
  }
  for (const Value& candidate : pass.cluster.all("storage.k8s.io/v1", "StorageClass")) {
    const Value& named = claim["spec"]["storageClassName"];
    if (named.is_null()
            ? annotation_of(candidate, "storageclass.kubernetes.io/is-default-class") == "true"
            : named.text() == name_of(candidate)) {
      return &candidate;
    }
  }
  return nullptr;
}

Value volume_for(const Value& claim, const Value& kind) {
  Value volume = kube::new_object("v1", "PersistentVolume", "", volume_name(claim));
  const Value& policy = kind["reclaimPolicy"];
  volume.at("metadata")
      .at("annotations")
      .set("pv.kubernetes.io/provisioned-by", kind["provisioner"]);
  volume.at("spec")
      .set("storageClassName", name_of(kind))
      .set("capacity", claim["spec"]["resources"]["requests"])
      .set("accessModes", claim["spec"]["accessModes"])
      .set("persistentVolumeReclaimPolicy", policy.is_null() ? "Delete" : policy)
      .set("claimRef", Value::map({{"namespace", namespace_of(claim)},
                                   {"name", name_of(claim)},
                                   {"uid", claim["metadata"]["uid"]}}));
  return volume;
}

const std::string& provisioner_of(const Value& volume) {
  return annotation_of(volume, "pv.kubernetes.io/provisioned-by");
}

bool is_to_reclaim(const Value& volume) {
  const Value& phase = volume["status"]["phase"];
  return (phase == "Released" || phase == "Failed") && !kube::is_terminating(volume) &&
         volume["spec"]["persistentVolumeReclaimPolicy"] == "Delete";
}

std::unique_ptr<Program> make_provisioners() { return std::make_unique<Provisioners>(); }

}  // namespace slipway::lab::programs
