#include "tests/reliability/random_fleet.hpp"

#include <functional>
#include <optional>

#include <fmt/core.h>

#include "base/yaml.hpp"

namespace slipway::test {
namespace {

using Path = std::vector<std::string>;

constexpr const char* database_definition = R"(apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: databases.example.net}
spec:
  group: example.net
  scope: Namespaced
  names: {plural: databases, kind: Database}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
)";

constexpr const char* uploads_claim = R"(apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: uploads}
spec: {accessModes: [ReadWriteOnce], storageClassName: by-hand, resources: {requests: {storage: 1Gi}}}
)";

void add_storage(Value& cluster, const std::string& storage, Dice& dice) {
  if (storage.empty()) return;
  cluster.at("components")
      .set(storage, parse_yaml(storage == "nfs" ? "{server: 10.1.0.250, path: /export}" : "{}"));
  if (storage == "rook-ceph") {
    cluster.at("workers").set("s", parse_yaml("{count: 3, disks: {osd: {size: 20Gi, use: ceph}}}"));
  } else if (storage == "longhorn") {
    Value& pool = dice.one_in(3) ? cluster.at("controlPlane")
                                 : cluster.at("workers").at("s").set("count", 1 + dice.below(2));
    pool.set("disks", parse_yaml("{fast: {size: 20Gi, use: longhorn}}"));
  }
}

void collect_paths(const Value& map, const Path& above, std::vector<Path>& paths) {
  for (const Value::Entry& entry : map.entries()) {
    Path path = above;
    path.push_back(entry.key);
    paths.push_back(path);
    collect_paths(entry.value, path, paths);
  }
}

/// Each move returns nullopt if the fleet has nothing to which it applies.
class Editor {
 public:
  using Made = std::optional<Edit>;

  Editor(Value& fleet, Dice& dice) : fleet_(fleet), dice_(dice) {
    collect_paths(fleet, {}, paths_);
  }

  Made try_one() {
    const std::vector<std::function<Made()>> moves = {
        [&] { return remove(any_key()); },
        [&] { return remove(any_key()); },
        [&] { return remove(a_name()); },
        [&] { return remove(key_under("components")); },
        [&] { return remove(key_of_cluster(dice_.one_in(2) ? "components" : "workers")); },
        [&] { return rename(any_key()); },
        [&] { return rename(a_name()); },
        [&] { return rename(key_under("components")); },
        [&] { return mistype(any_key()); },
        [&] { return set(key_of_cluster("network"), "ntp", "[10.1.0.1]"); },
        [&] { return change_pool(); },
        [&] { return change_pool(); },
        [&] { return change_count(); },
        [&] { return change_component(); },
        [&] { return change_component(); },
        [&] { return change_gitops(); },
        [&] { return change_cluster(); }};
    return dice_.one_of(moves)();
  }

 private:
  /// Empty if there is none.
  Path a_path(const std::function<bool(const Path&)>& fits) {
    std::vector<Path> paths = paths_;
    std::erase_if(paths, std::not_fn(fits));
    return paths.empty() ? Path() : dice_.one_of(paths);
  }
  Path any_key() { return dice_.one_of(paths_); }
  Path key_under(const std::string& parent) {
    return a_path(
        [&](const Path& path) { return path.size() > 1 && path[path.size() - 2] == parent; });
  }
  Path key_of_cluster(const std::string& key) {
    return a_path([&](const Path& path) { return path.size() == 3 && path[2] == key; });
  }
  /// A key that the user chose.
  Path a_name() {
    return key_under(dice_.one_of<std::string>({"workers", "workers", "disks", "clusters"}));
  }
  Path a_pool() { return dice_.one_in(4) ? key_of_cluster("controlPlane") : key_under("workers"); }

  Value& at(const Path& path, std::size_t levels_up = 0) {
    Value* value = &fleet_;
    for (std::size_t level = 0; level + levels_up < path.size(); ++level)
      value = &value->at(path[level]);
    return *value;
  }

  Made remove(const Path& path) {
    if (path.empty()) return {};
    at(path, 1).erase(path.back());
    return Edit{"remove " + join(path, ".")};
  }

  Made rename(const Path& path) {
    if (path.empty()) return {};
    for (Value::Entry& entry : at(path, 1).edit_entries()) {
      if (entry.key == path.back()) entry.key += "x";
    }
    return Edit{fmt::format("rename {} to {}x", join(path, "."), path.back())};
  }

  Made mistype(const Path& path) {
    Value& value = at(path);
    if (!value.is_string() || value.text().size() < 2) return {};
    std::string text = value.text();
    value = text.erase(dice_.below(text.size()), 1);
    return Edit{fmt::format("mistype {} as {}", join(path, "."), text)};
  }

  Made set(const Path& path, const std::string& key, const std::string& yaml,
           bool can_be_undone = true) {
    if (path.empty() || at(path)[key] == parse_yaml(yaml)) return {};
    at(path).set(key, parse_yaml(yaml));
    return Edit{fmt::format("set {}.{} to {}", join(path, "."), key, yaml), can_be_undone};
  }

  Made change_pool() {
    const Path pool = a_pool();
    const auto [key, value] =
        dice_.one_of<std::pair<std::string, std::string>>({{"cores", "3"},
                                                           {"firmware", "uefi"},
                                                           {"disk", "40Gi"},
                                                           {"hosts", "[pve3]"},
                                                           {"taints", "['only=some:NoSchedule']"}});
    return set(pool, key, value, key != "disk");
  }

  Made change_count() {
    const Path pool = a_pool();
    if (pool.empty()) return {};
    Value& keys = at(pool);
    const std::int64_t count = keys["count"].to_int().value_or(0);
    if (pool.back() == "controlPlane") return set(pool, "count", count == 1 ? "3" : "1");
    if (keys.erase("autoscale")) return set(pool, "count", "1");
    if (!dice_.one_in(3))
      return set(pool, "count",
                 std::to_string(count == 0 || dice_.one_in(3) ? count + 1 : count - 1));
    keys.erase("count");
    return set(pool, "autoscale", "{min: 1, max: 2}");
  }

  Made change_component() {
    const Path component = key_under("components");
    if (component.empty() || dice_.one_in(5))
      return set(key_of_cluster("components"), "metrics-server", "{}");
    if (dice_.one_in(2)) return set(component, "namespace", "elsewhere");
    if (at(component).contains("manifests")) return set(component, "manifests", "emptied");
    return set(component, "version", component.back() == "rook-ceph" ? "v1.16.0" : "0.1.0");
  }

  Made change_gitops() {
    const Path gitops = a_path([](const Path& path) { return path == Path{"gitops"}; });
    if (gitops.empty()) return {};
    if (dice_.one_in(2)) return set(gitops, "dir", "deploy");
    if (dice_.one_in(2)) return set(key_under("clusters"), "engine", "none");
    return set(gitops, "engine", fleet_["gitops"]["engine"] == "flux" ? "argocd" : "flux");
  }

  Made change_cluster() {
    const Path cluster = key_under("clusters");
    if (dice_.one_in(2)) return set(cluster, "kubernetes", "v1.34.3", false);
    if (cluster.empty() || at(cluster).contains("template"))
      return set(cluster, "cloudInit", "{packages: [htop]}");
    return set(cluster, "talos", "{version: v1.13.9}", false);
  }

  Value& fleet_;
  Dice& dice_;
  std::vector<Path> paths_;
};

}  // namespace

Operation random_fleet(const FleetKind& kind, Dice& dice) {
  Value fleet = parse_yaml(R"(
version: 1
name: site
proxmox: {endpoint: 'https://pve.example.net:8006', storage: local-lvm}
clusters:
  a:
    kubernetes: v1.33.6
    network: {subnet: 10.1.0.0/24}
    autoscaler: {image: 'registry.example.net/slipway:1'}
    components: {operator: {manifests: operator}, shop: {manifests: shop}}
)");
  if (kind.engine != "none")
    fleet.at("gitops")
        .set("repo", "https://git.example.net/me/site.git")
        .set("engine", kind.engine);
  Value& cluster = fleet.at("clusters").at("a");
  if (kind.distribution == "k3s") cluster.set("distribution", "k3s").set("template", 9000);
  cluster.at("controlPlane").set("count", dice.one_in(8) ? 3 : 1);
  Value& pool = cluster.at("workers").at("w").set("count", 1 + dice.below(2));
  if (dice.one_in(4)) pool.set("disks", parse_yaml("{data: {size: 5Gi}}"));
  if (dice.one_in(3))
    cluster.at("workers").set("burst", parse_yaml("{autoscale: {min: 1, max: 2}}"));
  add_storage(
      cluster,
      dice.one_of<std::string>({"", "longhorn", "longhorn", "rook-ceph", "nfs", "proxmox-csi"}),
      dice);
  const std::string text = to_yaml(fleet);
  return {
      .name = "Random",
      .before = text,
      .after = text,
      .files = {{"operator/all.yaml",
                 database_definition + std::string("---\n") + deployment_named("operator")},
                {"shop/all.yaml", uploads_claim + std::string("---\n") + deployment_named("web")},
                {"emptied/all.yaml", deployment_named("other")}}};
}

Edit edit_at_random(Value& fleet, Dice& dice) {
  while (true) {
    Value edited = fleet;
    if (const auto edit = Editor(edited, dice).try_one()) {
      fleet = edited;
      return *edit;
    }
  }
}

}  // namespace slipway::test
