#include "tests/reliability/user_data.hpp"

#include <algorithm>
#include <map>
#include <memory>

#include <fmt/core.h>

#include "base/json.hpp"
#include "base/yaml.hpp"
#include "lab/kube/objects.hpp"

namespace slipway::test {
namespace {

using lab::kube::Ref;

constexpr const char* off_the_nodes = "{nfs: {server: nas.example.net, path: /export}}";

Value claim_named(const std::string& namespace_name, const std::string& name) {
  return lab::kube::new_object("v1", "PersistentVolumeClaim", namespace_name, name)
      .set("spec", parse_yaml("{accessModes: [ReadWriteOnce], storageClassName: by-hand, "
                              "resources: {requests: {storage: 1Gi}}}"));
}

/// Null for a slot that holds no disk.
std::shared_ptr<lab::Volume> disk_of(World& world, const lab::proxmox::VmView& vm,
                                     const std::string& slot) {
  if (!slot.starts_with("scsi") || slot == "scsihw") return nullptr;
  return world.proxmox().find_volume(vm.host, split(vm.config.at(slot), ',').front());
}

}  // namespace

UserData::UserData(Trial& trial, Dice& dice) : trial_(trial), kube_(trial.world.kube("a")) {
  const Value fleet = parse_yaml(trial.operation.after);
  plant_on_nodes(dice);
  plant_in_components();
  plant_in_storage(fleet["clusters"]["a"]["components"]);
  if (fleet.contains("gitops")) plant_in_extra();
  trial.pass(20s);
}

Words UserData::lost() {
  Words lines;
  for (const Datum& datum : data_) {
    if (!datum.is_there()) lines.push_back(datum.what);
  }
  return lines;
}

void UserData::watch(const Value& object) {
  const Ref ref = Ref::of(object);
  data_.push_back({fmt::format("{} {}/{}", ref.kind, ref.ns, ref.name),
                   [this, ref, uid = object["metadata"]["uid"]] {
                     const Value live = kube_.knows(ref.api_version, ref.kind)
                                            ? kube_.get(ref).value_or(Value())
                                            : Value();
                     return live["metadata"]["uid"] == uid && !lab::kube::is_terminating(live);
                   }});
}

void UserData::plant_claim(Value claim, const std::string& volume_spec) {
  if (claim["metadata"]["uid"].is_null()) claim = kube_.create(claim);
  const Value& metadata = claim["metadata"];
  Value volume =
      lab::kube::new_object("v1", "PersistentVolume", "", "for-" + metadata["name"].text());
  volume.set("spec", parse_yaml(volume_spec))
      .at("spec")
      .set("accessModes", claim["spec"]["accessModes"])
      .set("capacity", claim["spec"]["resources"]["requests"])
      .set("storageClassName", "by-hand")
      .set("persistentVolumeReclaimPolicy", "Delete")
      .set("claimRef", Value::map({{"namespace", metadata["namespace"]},
                                   {"name", metadata["name"]},
                                   {"uid", metadata["uid"]}}));
  watch(claim);
  watch(kube_.create(volume));
}

void UserData::plant_on_disk(const std::string& node, const std::string& slot,
                             const std::string& what) {
  const std::string label = fmt::format("{} on {}", what, node);
  // On a system disk, this is the part that a reset wipes.
  disk_of(trial_.world, trial_.world.proxmox().find_vm(node).value(), slot)
      ->data.at("ephemeral")
      .set(label, true);
  data_.push_back({label, [this, label] {
                     return std::ranges::any_of(disk_contents(), [&](const Value& disk) {
                       return disk["ephemeral"].contains(label);
                     });
                   }});
}

std::vector<Value> UserData::disk_contents() {
  std::vector<Value> contents;
  for (const lab::proxmox::VmView& vm : trial_.world.proxmox().vms()) {
    for (const auto& [slot, drive] : vm.config) {
      if (const auto disk = disk_of(trial_.world, vm, slot)) contents.push_back(disk->data);
    }
  }
  return contents;
}

void UserData::plant_on_nodes(Dice& dice) {
  Words nodes;
  Words workers;
  for (const Value& node : kube_.list({"v1", "Node"})) {
    nodes.push_back(lab::kube::name_of(node));
    if (!nodes.back().starts_with("a-cp-")) workers.push_back(nodes.back());
    if (trial_.world.proxmox().find_vm(nodes.back())->config.contains("scsi1"))
      plant_on_disk(nodes.back(), "scsi1", "the data disk");
  }
  // Some fleets get none, so that their nodes can be replaced.
  if (!dice.one_in(4)) {
    const std::string node = dice.one_of(nodes);
    plant_claim(
        claim_named("default", "local"),
        fmt::format(
            "{{local: {{path: /var/lib/local}}, nodeAffinity: {{required: {{nodeSelectorTerms: "
            "[{{matchExpressions: [{{key: kubernetes.io/hostname, operator: In, values: "
            "[{}]}}]}}]}}}}}}",
            node));
    plant_on_disk(node, "scsi0", "a local volume");
  }
  if (dice.one_in(2)) {
    const std::string node = dice.one_of(workers);
    kube_.create(
        parse_yaml("{apiVersion: v1, kind: Namespace, metadata: {name: mine, labels: "
                   "{pod-security.kubernetes.io/enforce: privileged}}}"));
    Value deployment = parse_yaml(deployment_named("wiki"));
    deployment.at("metadata").set("namespace", "mine");
    Value& pod = deployment.at("spec").at("template").at("spec");
    pod.at("nodeSelector").set("kubernetes.io/hostname", node);
    pod.set("volumes", parse_yaml("[{name: pages, hostPath: {path: /var/lib/wiki}}]"));
    pod.at("containers")
        .edit_items()
        .front()
        .set("volumeMounts", parse_yaml("[{name: pages, mountPath: /pages}]"));
    kube_.create(deployment);
    plant_on_disk(node, "scsi0", "a hostPath volume");
  }
}

void UserData::plant_in_components() {
  plant_claim(kube_.get({"v1", "PersistentVolumeClaim", "shop", "uploads"}).value(), off_the_nodes);
  Value owned = claim_named("shop", "owned");
  lab::kube::set_owner(owned, kube_.get({"apps/v1", "Deployment", "shop", "web"}).value());
  plant_claim(owned, off_the_nodes);
  plant_claim(claim_named("operator", "beside"), off_the_nodes);
  watch(kube_.create(lab::kube::new_object("example.net/v1", "Database", "default", "photos")));
}

void UserData::plant_in_storage(const Value& components) {
  const std::map<std::string, std::string> namespaces = {{"longhorn", "longhorn-system"},
                                                         {"rook-ceph", "rook-ceph"},
                                                         {"nfs", "nfs-storage"},
                                                         {"proxmox-csi", "csi-proxmox"}};
  const auto storage = std::ranges::find_if(
      namespaces, [&](const auto& entry) { return components.contains(entry.first); });
  if (storage == namespaces.end()) return;
  Value claim = claim_named("default", "stored");
  claim.at("spec").erase("storageClassName");
  kube_.create(claim);
  trial_.pass(20s);
  claim = kube_.get(Ref::of(claim)).value();
  watch(claim);
  watch(kube_.get({"v1", "PersistentVolume", "", claim["spec"]["volumeName"].as_text()}).value());
  for (const char* kind : {"Deployment", "DaemonSet"}) {
    for (const Value& workload : kube_.list({"apps/v1", kind, storage->second})) watch(workload);
  }
  if (storage->first == "proxmox-csi") {
    data_.push_back({"the CSI driver's token", [this] {
                       return contains(
                           to_json(trial_.world.proxmox().administer("GET", "/access/users")),
                           "proxmox-csi");
                     }});
  } else if (storage->first == "longhorn") {
    data_.push_back(
        {"iSCSI for Longhorn", [this] {
           return std::ranges::all_of(trial_.world.site().nodes(), [](const auto& node) {
             return !node.is_ready || contains(join(node.os.extensions, " "), "iscsi");
           });
         }});
  } else if (storage->first == "rook-ceph") {
    watch(kube_.list({"ceph.rook.io/v1", "CephCluster"}).at(0));
    data_.push_back({"a quorum of Ceph's monitors", [this] {
                       return std::ranges::count_if(disk_contents(), [](const Value& disk) {
                                return contains(to_json(disk["ephemeral"]["folders"]), "/mon-");
                              }) >= 2;
                     }});
  }
}

void UserData::plant_in_extra() {
  const Value notes = lab::kube::new_object("v1", "ConfigMap", "default", "notes");
  write_file(trial_.world.path("gitops/clusters/a/extra/notes.yaml"), to_yaml(notes));
  trial_.platform->push("Keep notes");
  for (int minute = 0; minute < 15 && !kube_.get(Ref::of(notes)); ++minute) trial_.pass(1min);
  watch(kube_.get(Ref::of(notes)).value());
}

}  // namespace slipway::test
