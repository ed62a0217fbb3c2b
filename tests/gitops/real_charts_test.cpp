// The catalogue against the real charts in the folder SLIPWAY_TEST_REAL_CHARTS, which holds each as
// NAME-VERSION.tgz, and in crds/ the CRDs that a program installs by itself.

#include <iostream>
#include <set>

#include <gmock/gmock.h>

#include "base/files.hpp"
#include "base/json.hpp"
#include "base/process.hpp"
#include "base/value_paths.hpp"
#include "base/yaml.hpp"
#include "catalog/catalog.hpp"
#include "gitops/objects.hpp"
#include "tests/gitops/chart_keys.hpp"
#include "tests/gitops/fleets.hpp"
#include "tests/support/api_server/api_server.hpp"
#include "tests/support/paths.hpp"

namespace slipway::gitops {
namespace {

class RealCharts : public testing::Test {
 protected:
  static std::vector<Value> helm(std::vector<std::string> arguments,
                                 const std::string& input = {}) {
    arguments.insert(arguments.begin(), test::tool("helm"));
    const CommandResult result = run({.arguments = arguments, .input = input});
    EXPECT_EQ(result.status, 0) << join(arguments, " ") << "\n" << result.err;
    return parse_yaml_documents(result.out, {.as_kubernetes = true});
  }

  /// Only namespaces and CRDs are kept.
  void apply(Value object, const std::string& namespace_name) {
    const std::string kind = object["kind"].text();
    if (kind.empty()) return;
    if (!object["metadata"].contains("namespace"))
      object.at("metadata").set("namespace", namespace_name);
    if (!tried_.insert(to_json(object)).second) return;
    const bool is_kept = kind == "Namespace" || kind == "CustomResourceDefinition";
    // This server has one range of addresses, whatever the cluster's is.
    if (kind == "Service" && object["spec"]["clusterIP"].text().starts_with("10.43."))
      take_at(object, "spec.clusterIP");
    // No conversion webhook runs here.
    if (kind == "CustomResourceDefinition") object.at("spec").erase("conversion");
    EXPECT_EQ(server_.apply(object, !is_kept), "") << kind << " " << object["metadata"]["name"];
  }

  /// Those of its values that the chart's values.yaml does not show.
  static std::set<std::string> unlisted_keys(const Chart& chart, const std::string& file) {
    Value defaults = helm({"show", "values", file}).at(0);
    const Value metadata = helm({"show", "chart", file}).at(0);
    // What a subchart takes is not in these.
    for (const Value& part : metadata["dependencies"].items())
      defaults.set(part["name"].text(), Value::map());
    return keys_beyond(defaults, chart.values, chart.name);
  }

  std::vector<Value> render(const fleet::Cluster& cluster, const Unit& unit) {
    if (!unit.chart) return unit.objects;
    const Chart& chart = *unit.chart;
    const std::string file = folder_ + "/" + chart.name + "-" + chart.version + ".tgz";
    (path_exists(file) ? found : missing).insert(chart.name);
    if (!path_exists(file)) return {};
    const auto at = [&](const std::string& version, const Value& values) {
      return helm({"template", chart.release, file, "--include-crds", "--skip-tests", "--values=-",
                   "--namespace=" + unit.namespace_name, "--kube-version=" + version},
                  to_yaml(values));
    };
    const catalog::KubernetesRange range =
        catalog::find(unit.component)->range_of(cluster.find_component(unit.component)->version);
    if (range.oldest) at("1." + std::to_string(std::max(*range.oldest, 25)) + ".0", chart.values);
    std::vector<Value> objects = at(cluster.kubernetes.str(), chart.values);
    for (const std::string& key :
         chart.values.empty() ? std::set<std::string>() : unlisted_keys(chart, file)) {
      Value without = chart.values;
      take_at(without, key.substr(chart.name.size() + 1));
      EXPECT_FALSE(at(cluster.kubernetes.str(), without) == objects) << key << " changes nothing";
    }
    for (const Probe& probe : unit.ready) {
      const auto is_it = [&](const Value& it) {
        return it["kind"] == probe.kind && it["metadata"]["name"] == probe.name;
      };
      if (!probe.name.empty() && std::ranges::none_of(objects, is_it))
        made_at_run_time.insert(probe.name);
    }
    return objects;
  }

  void apply_cluster(const fleet::Fleet& fleet, const fleet::Cluster& cluster) {
    const Platform platform = platform_of(fleet, cluster);
    std::vector<std::pair<Value, std::string>> objects;
    for (const Unit& unit : platform.units) {
      for (const Namespace& space : unit.namespaces)
        apply(make_object("v1", "Namespace", space.name), "");
      if (catalog::find(unit.component) == nullptr && unit.part != Part::expose) continue;
      for (Value& object : render(cluster, unit)) {
        if (object["kind"] == "CustomResourceDefinition") apply(object, "");
        objects.emplace_back(std::move(object), unit.namespace_name);
      }
    }
    for (const auto& [object, namespace_name] : objects) apply(object, namespace_name);
  }

  void SetUp() override {
    for (const std::string& name : list_directory(folder_ + "/crds")) {
      for (const Value& crd : parse_yaml_documents(read_file(folder_ + "/crds/" + name)))
        apply(crd, "");
    }
  }

  std::set<std::string> found;
  std::set<std::string> missing;
  std::set<std::string> made_at_run_time;

 private:
  std::string folder_ = current_environment()["SLIPWAY_TEST_REAL_CHARTS"];
  test::ApiServer server_;
  std::set<std::string> tried_;
};

TEST_F(RealCharts, TakeTheCataloguesValuesAndARealApiServerTakesThem) {
  for (const fleet::Fleet& fleet : {everything(), example("cilium-gateway")}) {
    for (const fleet::Cluster& cluster : fleet.clusters) apply_cluster(fleet, cluster);
  }
  std::cout << found.size()
            << " charts; not there: " << join({missing.begin(), missing.end()}, ", ") << "\n";
  EXPECT_FALSE(found.empty());
  EXPECT_THAT(made_at_run_time,
              testing::IsSubsetOf({"csi-provisioner", "longhorn", "longhorn-csi-plugin",
                                   "rancher-webhook", "rook-ceph.rbd.csi.ceph.com-nodeplugin"}));
}

}  // namespace
}  // namespace slipway::gitops
