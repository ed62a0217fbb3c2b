// Against other projects' own schemas.

#include <algorithm>
#include <set>

#include <gmock/gmock.h>

#include "base/files.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "base/yaml.hpp"
#include "catalog/catalog.hpp"
#include "catalog/pattern.hpp"
#include "gitops/objects.hpp"
#include "tests/gitops/chart_keys.hpp"
#include "tests/gitops/fleets.hpp"
#include "tests/support/api_server/api_server.hpp"
#include "tests/support/paths.hpp"

namespace slipway::gitops {
namespace {

using test::ApiServer;
using testing::HasSubstr;
using testing::IsEmpty;

/// As the upstream folder has it, with `version`, `values` and `subcharts`; null if it does not.
const Value& upstream_chart(const std::string& name) {
  static std::map<std::string, Value> charts;
  if (!charts.contains(name)) {
    const auto text = read_file_if_present(test::upstream_path("chart-values/" + name + ".json"));
    charts[name] = text ? parse_json(*text) : Value();
  }
  return charts[name];
}

std::set<std::string> unknown_keys(const std::string& chart, const Value& values) {
  Value defaults = upstream_chart(chart)["values"];
  for (const Value::Entry& entry : values.entries()) {
    Value inner = upstream_chart(entry.key)["values"];
    if (inner.is_null() ||
        !contains(to_json(upstream_chart(chart)["subcharts"]), to_json(entry.key)))
      continue;
    if (defaults.contains(entry.key)) catalog::merge_into(inner, defaults[entry.key]);
    defaults.set(entry.key, inner);
  }
  return keys_beyond(defaults, values, chart);
}

/// The pattern with every condition taken to hold.
Value every_branch(const Value& pattern) {
  Value result = Value::map();
  for (const Value::Entry& entry : pattern.entries()) {
    const bool is_condition = entry.key.starts_with("$if ") || entry.key.starts_with("$unless ");
    if (entry.key.starts_with('$') && !is_condition) continue;
    const Value inner = every_branch(entry.value);
    catalog::merge_into(is_condition ? result : result.at(entry.key), inner);
  }
  return result;
}

TEST(Upstream, HasEveryValueKeyThatTheCatalogueSets) {
  REQUIRE_UPSTREAM();
  EXPECT_THAT(
      unknown_keys("prometheus", parse_yaml("{server: {retension: 1}, alertmanager: {x: 1}}")),
      testing::ElementsAre("prometheus.alertmanager.x", "prometheus.server.retension"));

  std::size_t current = 0;
  for (const catalog::Entry& entry : catalog::entries()) {
    for (const Value& chart : entry.definition["charts"].items()) {
      const std::string& name = chart["name"].text();
      if (upstream_chart(name)["version"] != entry.version && !name.starts_with("rancher-backup"))
        continue;
      ++current;
      EXPECT_THAT(unknown_keys(name, every_branch(chart["values"])), IsEmpty());
    }
  }
  EXPECT_GE(current, 19);
  // Also what exposure adds, and that the fleet really holds everything. Where the folder has an
  // older version, that is judged as a lock would hold it; RealCharts judges the catalogue's.
  std::set<std::string> seen;
  fleet::Fleet fleet = everything();
  for (fleet::Cluster& cluster : fleet.clusters) {
    for (fleet::Component& component : cluster.components) {
      const catalog::Entry* entry = catalog::find(component.name);
      if (entry == nullptr || component.name == "rancher-backup") continue;
      const Value& older = upstream_chart(entry->definition["charts"][0]["name"].text())["version"];
      if (!older.is_null()) component.version = older.text();
    }
    for (const Unit& unit : platform_of(fleet, cluster).units) {
      if (catalog::find(unit.component) == nullptr) continue;
      seen.insert(unit.component);
      if (!unit.chart) continue;
      EXPECT_THAT(unknown_keys(unit.chart->name, unit.chart->values), IsEmpty());
    }
  }
  EXPECT_EQ(seen.size(), catalog::entries().size());
}

/// All that the tree holds, that slipway applies itself, and that Rook's chart passes on.
std::vector<Value> all_objects() {
  std::vector<Value> objects;
  for (const fleet::Fleet& fleet : all_fleets()) {
    for (Value& object : objects_in(render(fleet))) objects.push_back(std::move(object));
    for (const fleet::Cluster& cluster : fleet.clusters) {
      const Platform platform = platform_of(fleet, cluster);
      for (const Handover& handover : platform.handovers) {
        if (!handover.registration) continue;
        for (const Value& object : handover.registration->spoke_objects) objects.push_back(object);
      }
      for (const Unit& unit : platform.units) {
        for (const Namespace& space : unit.namespaces) objects.push_back(namespace_object(space));
      }
      if (const Unit* ceph = platform.find_unit("rook-ceph-cluster")) {
        const Value& values = ceph->chart->values;
        const std::string head = "{apiVersion: ceph.rook.io/v1, metadata: {name: ceph}}";
        objects.push_back(
            parse_yaml(head).set("kind", "CephCluster").set("spec", values["cephClusterSpec"]));
        objects.push_back(parse_yaml(head)
                              .set("kind", "CephBlockPool")
                              .set("spec", values["cephBlockPools"][0]["spec"]));
      }
    }
  }
  std::ranges::stable_partition(
      objects, [](const Value& object) { return object["kind"].text() == "Namespace"; });
  return objects;
}

void check_deletion_guard(ApiServer& server) {
  const Tree tree = render(example("hub-and-spokes"));
  for (const Value& object : objects_in(tree, "generated/prod/namespaces/")) {
    ASSERT_EQ(server.apply(object, false), "");
  }
  ASSERT_EQ(server.apply(object_in(render(everything()), "PersistentVolumeClaim", "pages",
                                   "generated/argo/"),
                         false),
            "");
  const auto remove = [&](const std::string& user, const std::string& path) {
    return server.send_as(user, {"DELETE", "/api/v1/namespaces/" + path, {{"dryRun", "All"}}});
  };
  const std::string engine = "system:serviceaccount:argocd:argocd-application-controller";
  server.await([&] { return remove(engine, "site").status != 200; });
  for (const std::string path : {"site", "site/persistentvolumeclaims/pages"}) {
    for (const std::string& user :
         {engine, std::string("system:serviceaccount:kube-system:slipway-hub")}) {
      EXPECT_THAT(remove(user, path).body["message"].text(), HasSubstr("GitOps may not delete"));
    }
    EXPECT_EQ(remove("admin", path).status, 200);
  }
}

TEST(Upstream, ARealApiServerKeepsANodeWithAVolumeFromTheAutoscaler) {
  ApiServer server;
  std::vector<Value> objects = parse_yaml_documents(R"(
{apiVersion: v1, kind: Node, metadata: {name: full}}
---
{apiVersion: v1, kind: Node, metadata: {name: empty}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: local}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  claimRef: {namespace: default, name: db}
  local: {path: /var/db}
  nodeAffinity:
    required:
      nodeSelectorTerms:
        - matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [full]}]
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: shared}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteMany]
  claimRef: {namespace: default, name: web}
  nfs: {server: nas.example.net, path: /web}
)");
  std::ranges::copy(scale_down_guard(), std::back_inserter(objects));
  for (const Value& object : objects) ASSERT_EQ(server.apply(object, false), "");
  const auto taint = [&](const std::string& node, const std::string& key) {
    return server.apply(parse_yaml("{apiVersion: v1, kind: Node, metadata: {name: " + node +
                                   "}, spec: {taints: [{key: " + key + ", effect: NoSchedule}]}}"),
                        true);
  };
  server.await(
      [&] { return contains(taint("full", "ToBeDeletedByClusterAutoscaler"), "holds a volume"); });
  EXPECT_EQ(taint("empty", "ToBeDeletedByClusterAutoscaler"), "");
  EXPECT_EQ(taint("full", "maintenance"), "");
}

TEST(Upstream, ARealApiServerTakesEveryObjectAndGuardsData) {
  REQUIRE_UPSTREAM();
  ApiServer server;
  server.install_crds("crds");
  server.install_crds("capi-crds");

  std::set<std::string> tried;
  for (const Value& object : all_objects()) {
    // The upstream folder lacks these CRDs, so RealCharts judges them.
    if (!tried.insert(to_json(object)).second || object["kind"].text().starts_with("CiliumBGP"))
      continue;
    EXPECT_EQ(server.apply(object, object["kind"].text() != "Namespace"), "") << to_yaml(object);
  }
  EXPECT_GT(tried.size(), 300);

  Value misspelt = object_in(render(example("ha-platform")), "Application", "main-metallb");
  misspelt.at("spec").at("syncPolicy").set("retries", 1);
  EXPECT_THAT(server.apply(misspelt, true), HasSubstr("retries"));
  check_deletion_guard(server);
}

}  // namespace
}  // namespace slipway::gitops
