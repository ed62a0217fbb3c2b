#include "tests/day_two/longhorn.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/json.hpp"
#include "base/text.hpp"
#include "lab/kube/objects.hpp"

namespace slipway::test {
namespace {

constexpr const char* group = "longhorn.io/v1beta2";
constexpr const char* space = "default";
constexpr Duration rebuild_time = 30s;

lab::kube::Ref ref(const std::string& kind, const std::string& name = {}) {
  return {group, kind, space, name};
}

Value custom_object(const std::string& kind, const std::string& name) {
  return lab::kube::new_object(group, kind, space, name);
}

}  // namespace

Longhorn::Longhorn(Rig& rig) : rig_(rig) {
  for (const std::string kind : {"Node", "Replica", "Volume"}) {
    rig.kube().create(parse_json(fmt::format(
        R"({{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {{"name": "{0}s.longhorn.io"}}, "spec": {{"group": "longhorn.io",
        "scope": "Namespaced", "names": {{"plural": "{0}s", "kind": "{1}"}}, "versions": [{{"name":
        "v1beta2", "served": true, "storage": true, "schema": {{"openAPIV3Schema": {{"type":
        "object", "x-kubernetes-preserve-unknown-fields": true}}}}}}]}}}})",
        to_lower(kind), kind)));
  }
  rig.world.pass(2s);
  rig.world.on_tick = [this] { tick(); };
  rig.world.on_http = [this](const HttpRequest& request) {
    if (request.method == "PATCH" && contains(request.url, "/longhorn.io/")) {
      const std::string name = split(request.url.substr(request.url.rfind('/') + 1), '?').front();
      const std::string refusal =
          refusal_of(rig_.kube().get(ref("Node", name)).value(), parse_json(request.body));
      if (!refusal.empty())
        return HttpResponse{422, {}, {}, to_json(Value::map({{"message", refusal}}))};
    }
    return rig_.world.site().send(request);
  };
  rig.world.pass(4s);
}

std::string Longhorn::refusal_of(const Value& node, const Value& patch) const {
  const Value& status = node["status"]["diskStatus"];
  if (status.size() != node["spec"]["disks"].size()) return "disks are being syncing";
  Value next = node;
  lab::kube::merge_patch(next, patch);
  for (const auto& [name, disk, mark] : next["spec"]["disks"].entries()) {
    if (disk["evictionRequested"].is_true() && disk["allowScheduling"].is_true()) {
      return "need to disable scheduling on the disk for eviction";
    }
  }
  for (const auto& [name, disk, mark] : node["spec"]["disks"].entries()) {
    if (!next["spec"]["disks"].contains(name) &&
        (disk["allowScheduling"].is_true() || !status[name]["scheduledReplica"].empty())) {
      return "Please disable the disk and remove all replicas first";
    }
  }
  return {};
}

void Longhorn::add_volume(const std::string& name, int replicas) {
  volumes_[name] = replicas;
  rig_.world.pass(rebuild_time + 5s);
  fewest_copies = static_cast<int>(places_of(name).size());
}

Words Longhorn::places_of(const std::string& volume) {
  Words places;
  for (const auto& [name, replica] : replicas_) {
    if (replica.volume == volume && is_healthy(replica))
      places.push_back(replica.node + "/" + replica.disk);
  }
  std::ranges::sort(places);
  return places;
}

Words Longhorn::disks() {
  Words found;
  for (const Value& node : rig_.kube().list(ref("Node"))) {
    for (const auto& disk : node["spec"]["disks"].entries()) {
      found.push_back(lab::kube::name_of(node) + "/" + disk.key);
    }
  }
  return found;
}

Words Longhorn::closed_disks() {
  Words found;
  for (const Value& node : rig_.kube().list(ref("Node"))) {
    for (const auto& [name, disk, mark] : node["spec"]["disks"].entries()) {
      if (!disk["allowScheduling"].is_true() || disk["evictionRequested"].is_true())
        found.push_back(name);
    }
  }
  return found;
}

std::string Longhorn::machine_of(const std::string& node) const {
  const auto vm = rig_.world.proxmox().find_vm(node);
  return vm && vm->config.contains("smbios1") ? vm->config.at("smbios1") : "";
}

bool Longhorn::exists(const Replica& replica) const {
  const auto machine = rig_.world.site().find_node(replica.node);
  const bool is_unmounted =
      machine && machine->is_ready && !machine->volumes.contains(replica.disk);
  return machine_of(replica.node) == replica.machine && !is_unmounted;
}

bool Longhorn::is_healthy(const Replica& replica) const {
  return exists(replica) && replica.built_at <= rig_.world.clock().elapsed();
}

void Longhorn::tick() {
  for (const auto& [volume, wanted] : volumes_) {
    fewest_copies = std::min(fewest_copies, static_cast<int>(places_of(volume).size()));
  }
  const Duration now = rig_.world.clock().elapsed();
  if (now < next_pass_) return;
  next_pass_ = now + 1s;
  std::erase_if(replicas_,
                [&](const auto& entry) { return !rig_.kube().get(ref("Replica", entry.first)); });
  sync_nodes();
  for (const auto& [volume, wanted] : volumes_) schedule(volume, wanted);
  publish();
}

/// A node's default disks are made only while it has none.
void Longhorn::sync_nodes() {
  nodes_.clear();
  for (const Value& node : rig_.kube().list(ref("Node"))) nodes_[lab::kube::name_of(node)] = node;
  for (const std::string& name : rig_.node_names()) {
    const auto machine = rig_.world.site().find_node(name);
    if (!machine || !machine->is_ready) continue;
    if (!nodes_.contains(name)) nodes_[name] = rig_.kube().create(custom_object("Node", name));
    if (!nodes_[name]["spec"]["disks"].empty() || machine->volumes.empty()) continue;
    Value patch;
    for (const auto& [disk, slot] : machine->volumes) {
      patch.at("spec")
          .at("disks")
          .at(disk)
          .set("path", "/var/mnt/" + disk)
          .set("allowScheduling", true);
      disk_machines_.erase(name + "/" + disk);
    }
    nodes_[name] = rig_.kube().patch(ref("Node", name), patch);
  }
}

/// One replica a node, but for one that is being evicted; that goes once the others are enough.
void Longhorn::schedule(const std::string& volume, int wanted) {
  std::set<std::string> used;
  int healthy = 0;
  Words evicted;
  for (const auto& [name, replica] : replicas_) {
    if (replica.volume != volume || !exists(replica)) continue;
    if (nodes_[replica.node]["spec"]["disks"][replica.disk]["evictionRequested"].is_true()) {
      evicted.push_back(name);
      continue;
    }
    used.insert(replica.node);
    healthy += is_healthy(replica) ? 1 : 0;
  }
  for (const std::string& name : healthy >= wanted ? evicted : Words()) {
    rig_.kube().remove(ref("Replica", name));
    replicas_.erase(name);
  }
  for (const auto& [node, object] : nodes_) {
    for (const auto& [disk, spec, mark] : object["spec"]["disks"].entries()) {
      const Value& ready = object["status"]["diskStatus"][disk]["conditions"][0]["status"];
      if (std::ssize(used) >= wanted || !spec["allowScheduling"].is_true() ||
          ready != Value("True") || machine_of(node).empty() || !used.insert(node).second) {
        continue;
      }
      replicas_[fmt::format("{}-r-{}", volume, ++made_)] = {
          volume, node, disk, machine_of(node), rig_.world.clock().elapsed() + rebuild_time};
    }
  }
}

void Longhorn::publish() {
  for (const auto& [name, replica] : replicas_) {
    // Longhorn learns of a lost replica only when something touches it.
    const bool was_built = replica.built_at <= rig_.world.clock().elapsed();
    rig_.kube().apply(custom_object("Replica", name)
                          .set("spec", Value::map({{"nodeID", replica.node},
                                                   {"volumeName", replica.volume},
                                                   {"healthyAt", was_built ? "then" : ""}})),
                      "longhorn");
  }
  const Words cordoned = rig_.cordoned_nodes();
  for (const auto& [volume, wanted] : volumes_) {
    // A drain stops the node's replicas.
    const auto running = std::ranges::count_if(places_of(volume), [&](const std::string& place) {
      return !is_one_of(split(place, '/').front(), cordoned);
    });
    rig_.kube().apply(
        custom_object("Volume", volume)
            .set("status", Value::map({{"robustness", running < wanted ? "degraded" : "healthy"}})),
        "longhorn");
  }
  for (auto [node, object] : nodes_) {
    if (object.is_null()) continue;
    const auto machine = rig_.world.site().find_node(node);
    Value statuses = Value::map();
    for (const auto& disk : object["spec"]["disks"].entries()) {
      const bool is_ready =
          machine && machine->volumes.contains(disk.key) &&
          disk_machines_.try_emplace(node + "/" + disk.key, machine_of(node)).first->second ==
              machine_of(node);
      Value& status = statuses.at(disk.key);
      status.at("conditions")
          .push(Value::map({{"type", "Ready"}, {"status", lab::kube::truth(is_ready)}}));
      for (const auto& [name, replica] : replicas_) {
        if (replica.node == node && replica.disk == disk.key)
          status.at("scheduledReplica").set(name, 1);
      }
    }
    rig_.kube().update(object.set("status", Value::map({{"diskStatus", statuses}})));
  }
}

}  // namespace slipway::test
