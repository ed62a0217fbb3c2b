// Any storage driver: a claim gets its volume once a pod `provisions` for its class.

#include <algorithm>

#include "lab/programs/all.hpp"

namespace slipway::lab::programs {
namespace {

const Value* class_of(const Pass& pass, const Value& claim) {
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

bool is_provided(const Pass& pass, const Value& provisioner) {
  return std::ranges::any_of(pass.cluster.all("v1", "Pod"), [&](const Value& pod) {
    return Pass::settings(pod)["provisions"] == provisioner && kube::is_ready(pod);
  });
}

void provision(const Pass& pass, const Value& claim) {
  const std::string name = "pvc-" + claim["metadata"]["uid"].text();
  Value volume = kube::new_object("v1", "PersistentVolume", "", name);
  if (claim["spec"].contains("volumeName") || !pass.cluster.find(Ref::of(volume)).is_null()) return;
  const Value* kind = class_of(pass, claim);
  if (kind == nullptr || !is_provided(pass, (*kind)["provisioner"])) return;
  const Value& provisioner = (*kind)["provisioner"];
  const Value& policy = (*kind)["reclaimPolicy"];
  volume.at("metadata").at("annotations").set("pv.kubernetes.io/provisioned-by", provisioner);
  // Not a CSI volume, which the real controllers would try to attach.
  volume.at("spec")
      .set("hostPath", Value::map({{"path", "/var/lib/lab/" + name}}))
      .set("storageClassName", name_of(*kind))
      .set("capacity", claim["spec"]["resources"]["requests"])
      .set("accessModes", claim["spec"]["accessModes"])
      .set("persistentVolumeReclaimPolicy", policy.is_null() ? "Delete" : policy)
      .set("claimRef", Value::map({{"namespace", namespace_of(claim)},
                                   {"name", name_of(claim)},
                                   {"uid", claim["metadata"]["uid"]}}));
  pass.cluster.apply(volume, "provisioner");
}

class Provisioners final : public Program {
 public:
  void run(const Pass& pass) override {
    for (const Value& claim : pass.cluster.all("v1", "PersistentVolumeClaim"))
      provision(pass, claim);
    for (const Value& volume : pass.cluster.all("v1", "PersistentVolume")) {
      const Value& phase = volume["status"]["phase"];
      if ((phase == "Released" || phase == "Failed") && !kube::is_terminating(volume) &&
          volume["spec"]["persistentVolumeReclaimPolicy"] == "Delete" &&
          is_provided(pass, annotation_of(volume, "pv.kubernetes.io/provisioned-by"))) {
        pass.cluster.remove(Ref::of(volume));
      }
    }
  }
};

}  // namespace

std::unique_ptr<Program> make_provisioners() { return std::make_unique<Provisioners>(); }

}  // namespace slipway::lab::programs
