// What goes with a node, or with one of its disks.

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "base/encoding.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "stake/volumes.hpp"

namespace slipway::stake {
namespace {

bool is_under(const std::string& path, const std::vector<std::string>& folders) {
  return std::ranges::any_of(folders, [&](const std::string& folder) {
    return folder == "/" || (path + "/").starts_with(folder + "/");
  });
}

bool meets(const Value& requirement, const Value& labels) {
  const Value* value = labels.find(requirement["key"].text());
  const bool is_listed =
      value != nullptr && is_one_of(value->text(), requirement["values"].to_strings());
  const Value& test = requirement["operator"];
  if (test == "In") return is_listed;
  if (test == "NotIn") return !is_listed;
  if (test == "Gt") return value != nullptr && value->to_int() > requirement["values"][0].to_int();
  if (test == "Lt") return value != nullptr && value->to_int() < requirement["values"][0].to_int();
  return (value != nullptr) == (test == "Exists");
}

bool admits(const Value& volume, const Value& node) {
  const Value& terms = volume["spec"]["nodeAffinity"]["required"]["nodeSelectorTerms"];
  const auto all_met = [](const Value& requirements, const Value& labels) {
    return std::ranges::all_of(requirements.items(),
                               [&](const Value& one) { return meets(one, labels); });
  };
  return terms.empty() || std::ranges::any_of(terms.items(), [&](const Value& term) {
           return all_met(term["matchExpressions"], node["metadata"]["labels"]) &&
                  all_met(term["matchFields"], Value::map({{"metadata.name", name_of(node)}}));
         });
}

/// What the node's own system provides, and a pod only looks into.
bool is_system_path(const Value& host_path) {
  const std::string& path = host_path["path"].text();
  return is_one_of(host_path["type"].text(), {"Socket", "CharDevice", "BlockDevice"}) ||
         is_one_of(path, {"/", "/etc"}) ||
         is_under(path, {"/dev", "/etc/localtime", "/etc/machine-id", "/etc/ssl", "/etc/timezone",
                         "/lib", "/proc", "/run", "/sys", "/usr/lib", "/usr/share/zoneinfo",
                         "/var/lib/containerd", "/var/lib/kubelet", "/var/log", "/var/run"});
}

/// A node's agents keep only what belongs to that node. Longhorn and Ceph are asked themselves.
bool serves_its_node(const Value& pod) {
  const Value& metadata = pod["metadata"];
  return metadata["namespace"] == "kube-system" ||
         is_one_of(metadata["ownerReferences"][0]["kind"].text(), {"DaemonSet", "Node"}) ||
         std::ranges::any_of(metadata["labels"].entries(), [](const Value::Entry& label) {
           return label.key.starts_with("longhorn.io/") || label.key == "rook_cluster";
         });
}

class FileQuestion {
 public:
  FileQuestion(Listings& cluster, const Files& files) : cluster_(cluster), files_(files) {}

  Losses answer() {
    for (const Value& volume : all_volumes(cluster_)) add_local_volume(volume);
    if (files_.follows_pods) {
      for (const std::string& node : files_.nodes) add_host_paths(node);
    }
    add_last_replicas();
    for (const Value& ceph : all_ceph_clusters(cluster_)) add_monitors(ceph);
    return losses_;
  }

 private:
  [[nodiscard]] bool goes(const std::string& path) const {
    return is_under(path, files_.folders) && !is_under(path, files_.kept);
  }
  [[nodiscard]] bool goes(const std::string& node, const std::string& path) const {
    return is_one_of(node, files_.nodes) && goes(path);
  }

  const std::vector<Value>& nodes() { return cluster_.all("v1", "Node", "nodes"); }

  bool is_ready(const std::string& name) {
    const auto node = std::ranges::find(nodes(), name, name_of);
    return node != nodes().end() &&
           std::ranges::any_of((*node)["status"]["conditions"].items(), [](const Value& condition) {
             return condition["type"] == "Ready" && condition["status"] == "True";
           });
  }

  /// A machine keeps its files when someone deletes its Node.
  std::set<std::string> nodes_admitted_by(const Value& volume) {
    std::set<std::string> names;
    for (const Value& node : nodes()) {
      if (admits(volume, node)) names.insert(name_of(node));
    }
    for (const std::string& name : files_.nodes) {
      if (std::ranges::count(nodes(), name, name_of) > 0) continue;
      Value bare;
      bare.at("metadata").set("name", name).at("labels").set("kubernetes.io/hostname", name);
      if (admits(volume, bare)) names.insert(name);
    }
    return names;
  }

  std::set<std::string> nodes_that_mount(const Value& claim) {
    std::set<std::string> names;
    const std::string scope = "metadata.namespace=" + claim["namespace"].text();
    for (const Value& pod : cluster_.all("v1", "Pod", "pods", scope)) {
      for (const Value& volume : pod["spec"]["volumes"].items()) {
        if (volume["persistentVolumeClaim"]["claimName"] == claim["name"])
          names.insert(pod["spec"]["nodeName"].text());
      }
    }
    names.erase("");
    return names;
  }

  void add_local_volume(const Value& volume) {
    const Value& spec = volume["spec"];
    const std::string& path = spec[spec.contains("local") ? "local" : "hostPath"]["path"].text();
    // The node-local CSI drivers name no path, but tie each volume to one node.
    const bool is_tied = spec.contains("nodeAffinity");
    if (!was_claimed(volume) || (path.empty() && !is_tied) || !goes(path)) return;
    std::set<std::string> places = nodes_admitted_by(volume);
    if (path.empty() && (places.size() != 1 || is_tied_to_zone(volume))) return;
    if (places.size() > 1) {
      if (!files_.follows_pods) return;
      // With no pod to go by, it may be on any of them.
      if (auto used = nodes_that_mount(spec["claimRef"]); !used.empty()) places = std::move(used);
    }
    for (const std::string& node : files_.nodes) {
      if (!places.contains(node) || is_for_scratch(volume)) continue;
      losses_.push_back(fmt::format("{}, {}on {}", title_of_volume(volume),
                                    path.empty() ? "" : "in " + path + " ", node));
    }
  }

  /// A disk that the Proxmox host or its storage holds, and that any node there can attach.
  static bool is_tied_to_zone(const Value& volume) {
    const Value& term = volume["spec"]["nodeAffinity"]["required"]["nodeSelectorTerms"][0];
    return std::ranges::any_of(term["matchExpressions"].items(), [](const Value& requirement) {
      const std::string& key = requirement["key"].text();
      return key.ends_with("/zone") || key.ends_with("/region");
    });
  }

  bool is_for_scratch(const Value& volume) {
    return std::ranges::any_of(all_claims(cluster_), [&](const Value& claim) {
      return claim["spec"]["volumeName"].text() == name_of(volume) && is_scratch(claim);
    });
  }

  void add_host_paths(const std::string& node) {
    for (const Value& pod : cluster_.all("v1", "Pod", "pods", "spec.nodeName=" + node)) {
      if (serves_its_node(pod)) continue;
      for (const Value& volume : pod["spec"]["volumes"].items()) {
        const Value& source = volume["hostPath"];
        if (source.is_null() || is_system_path(source) || !goes(source["path"].text())) continue;
        losses_.push_back(fmt::format("hostPath {} of pod {}, on {}", source["path"].text(),
                                      full_name(pod), node));
      }
    }
  }

  void add_last_replicas() {
    std::map<std::string, std::string> going;
    std::set<std::string> safe;
    for (const Value& replica : cluster_.all("longhorn.io/v1beta2", "Replica", "replicas")) {
      const Value& spec = replica["spec"];
      if (replica["metadata"].contains("deletionTimestamp")) continue;
      const std::string& node = spec["nodeID"].text();
      const bool was_whole =
          !spec["healthyAt"].text().empty() || !spec["lastHealthyAt"].text().empty();
      const bool is_going = goes(node, spec["diskPath"].text());
      // Longhorn salvages a volume from its failed replicas, so one of those may be the last.
      if (is_going && was_whole) going[spec["volumeName"].text()] = node;
      if (!spec["healthyAt"].text().empty() && spec["failedAt"].text().empty() &&
          (!is_going || files_.are_replicas_moved) && is_ready(node)) {
        safe.insert(spec["volumeName"].text());
      }
    }
    const std::vector<Value>& volumes = all_volumes(cluster_);
    for (const auto& [name, node] : going) {
      if (safe.contains(name)) continue;
      const auto volume = std::ranges::find(volumes, name, name_of);
      const bool has_claim = volume != volumes.end() && was_claimed(*volume);
      losses_.push_back(fmt::format("{}, whose last Longhorn replica is on {}",
                                    has_claim ? title_of_volume(*volume) : "volume " + name, node));
    }
  }

  /// Rook rebuilds a monitor from the others only while those are a majority.
  void add_monitors(const Value& ceph) {
    const Value& endpoints =
        cluster_.at(fmt::format("/api/v1/namespaces/{}/configmaps/rook-ceph-mon-endpoints",
                                percent_encode(ceph["metadata"]["namespace"].text())));
    const Value monitors = try_parse_json(endpoints["data"]["mapping"].text())["node"];
    const Value& folder = ceph["spec"]["dataDirHostPath"];
    std::vector<std::string> going;
    for (const auto& [name, place, mark] : monitors.entries()) {
      if (goes(place["Name"].text(), folder.is_null() ? "/var/lib/rook" : folder.text()))
        going.push_back(name + " on " + place["Name"].text());
    }
    if (going.empty() || 2 * going.size() < monitors.size()) return;
    losses_.push_back(fmt::format("every volume of Ceph cluster {}, with {} of its {}: {}",
                                  full_name(ceph), going.size(),
                                  counted(monitors.size(), "monitor"), join(going, ", ")));
  }

  Listings& cluster_;
  const Files& files_;
  Losses losses_;
};

}  // namespace

Losses Survey::of_files(const Files& files) {
  if (files.nodes.empty() || files.folders.empty()) return {};
  return ask([&](Listings& cluster) { return FileQuestion(cluster, files).answer(); });
}

}  // namespace slipway::stake
