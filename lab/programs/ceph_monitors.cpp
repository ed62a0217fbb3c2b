// Rook's monitors. Each has a store in a folder on its node, and one that has lost its store or its
// node is made again only while the others have quorum.

#include "lab/programs/ceph_monitors.hpp"

#include <algorithm>

#include "base/json.hpp"
#include "base/text.hpp"

namespace slipway::lab::programs {
namespace {

Value endpoints_of(const Value& ceph) {
  return kube::new_object("v1", "ConfigMap", namespace_of(ceph), "rook-ceph-mon-endpoints");
}

std::string store_of(const Value& ceph, const std::string& monitor) {
  const Value& folder = ceph["spec"]["dataDirHostPath"];
  return (folder.is_null() ? "/var/lib/rook" : folder.text()) + "/mon-" + monitor;
}

/// By name, each with the `Name` of its node.
Value places_of_monitors(const Pass& pass, const Value& ceph) {
  const Value& endpoints = pass.cluster.find(Ref::of(endpoints_of(ceph)));
  return try_parse_json(endpoints["data"]["mapping"].text())["node"];
}

bool takes_monitor(const Value& ceph, const Value& node) {
  const Value& tolerations = ceph["spec"]["placement"]["all"]["tolerations"];
  return kube::is_ready(node) && !node["spec"]["unschedulable"].is_true() &&
         std::ranges::all_of(node["spec"]["taints"].items(), [&](const Value& taint) {
           return std::ranges::any_of(tolerations.items(), [&](const Value& toleration) {
             return !toleration.contains("key") || toleration["key"] == taint["key"];
           });
         });
}

void place_monitors(const Pass& pass, const Value& ceph) {
  const Monitors before = count_monitors(pass, ceph);
  if (before.placed > 0 && !before.has_quorum()) return;
  Value places = places_of_monitors(pass, ceph);
  const auto is_taken = [&](const Value& node) {
    return std::ranges::any_of(places.entries(), [&](const Value::Entry& place) {
      return place.value["Name"].text() == name_of(node);
    });
  };
  const std::vector<Value>& nodes = pass.cluster.all("v1", "Node");
  const auto wanted =
      std::clamp<std::int64_t>(ceph["spec"]["mon"]["count"].to_int().value_or(3), 1, 9);
  for (int number = 0; number < wanted; ++number) {
    const std::string name(1, static_cast<char>('a' + number));
    auto node = std::ranges::find(nodes, places[name]["Name"].text(), name_of);
    if (node == nodes.end()) {
      node = std::ranges::find_if(nodes, [&](const Value& other) {
        return takes_monitor(ceph, other) && !is_taken(other);
      });
    }
    if (node == nodes.end() || !kube::is_ready(*node)) continue;
    places.set(name, Value::map({{"Name", name_of(*node)}, {"Hostname", name_of(*node)}}));
    pass.outside.set_folder(name_of(*node), store_of(ceph, name), true);
  }
  Value endpoints = endpoints_of(ceph);
  endpoints.at("data").set("data", "a=192.0.2.1:6789");
  endpoints.at("data").set("mapping", to_json(Value::map({{"node", places}})));
  kube::set_owner(endpoints, ceph);
  pass.cluster.ensure(endpoints, "rook");
}

class CephMonitors final : public Program {
 public:
  void run(const Pass& pass) override {
    if (pass.running("rook-ceph-operator") == nullptr) return;
    for (const Value& ceph : pass.cluster.all("ceph.rook.io/v1", "CephCluster"))
      place_monitors(pass, ceph);
  }
};

}  // namespace

Monitors count_monitors(const Pass& pass, const Value& ceph) {
  const Value places = places_of_monitors(pass, ceph);
  Monitors monitors{.placed = places.size()};
  for (const auto& [name, place, mark] : places.entries()) {
    const std::string& node = place["Name"].text();
    if (kube::is_ready(pass.cluster.find({"v1", "Node", "", node})) &&
        is_one_of(store_of(ceph, name), pass.outside.machine(node).folders)) {
      ++monitors.up;
    }
  }
  return monitors;
}

std::unique_ptr<Program> make_ceph_monitors() { return std::make_unique<CephMonitors>(); }

}  // namespace slipway::lab::programs
