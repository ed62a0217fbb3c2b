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
#include "lab/kube/api.hpp"
#include "lab/kube/real/control_plane.hpp"
#include "pki/certificate.hpp"
#include "tests/gitops/fleets.hpp"
#include "tests/support/paths.hpp"

namespace slipway::gitops {
namespace {

namespace kube = lab::kube;
using testing::HasSubstr;
using testing::IsEmpty;

/// The upstream folder has no copy of its values.
constexpr std::string_view chart_without_values = "cluster-api-operator";

const Value& upstream_chart(const std::string& name) {
  static std::map<std::string, Value> charts;
  if (!charts.contains(name)) {
    charts[name] = parse_json(read_file(test::upstream_path("chart-values/" + name + ".json")));
  }
  return charts[name];
}

/// Maps that take any key although the chart has defaults in them, and keys that templates read
/// although values.yaml lacks them.
bool is_open(const std::string& path) {
  return is_one_of(path,
                   {"argo-cd.configs.cm", "argo-cd.configs.params", "prometheus.server.global",
                    "rook-ceph-cluster.cephClusterSpec", "rancher.hostname", "rancher.extraEnv"}) ||
         path == "cluster-autoscaler.extraArgs" || path.ends_with(".nodeSelector") ||
         path.ends_with(".annotations");
}

void find_unknown(const Value& values, const std::vector<const Value*>& defaults,
                  const std::string& path, std::set<std::string>& unknown) {
  if (is_open(path)) return;
  if (defaults.empty()) unknown.insert(path);
  if (std::ranges::all_of(defaults, [](const Value* known) { return known->entries().empty(); })) {
    return;
  }
  for (const Value::Entry& entry : values.entries()) {
    std::vector<const Value*> inner;
    for (const Value* known : defaults) {
      if (const Value* found = known->find(entry.key)) inner.push_back(found);
    }
    if (!contains(path, ".") &&
        contains(to_json(upstream_chart(path)["subcharts"]), to_json(entry.key)) &&
        path_exists(test::upstream_path("chart-values/" + entry.key + ".json"))) {
      inner.push_back(&upstream_chart(entry.key)["values"]);
    }
    find_unknown(entry.value, inner, path + "." + entry.key, unknown);
  }
}

std::set<std::string> unknown_keys(const std::string& chart, const Value& values) {
  std::set<std::string> unknown;
  find_unknown(values, {&upstream_chart(chart)["values"]}, chart, unknown);
  return unknown;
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

  for (const catalog::Entry& entry : catalog::entries()) {
    for (const Value& chart : entry.definition["charts"].items()) {
      const std::string& name = chart["name"].text();
      if (name == chart_without_values) continue;
      EXPECT_THAT(unknown_keys(name, every_branch(chart["values"])), IsEmpty());
      if (!name.starts_with("rancher-backup")) {
        EXPECT_EQ(upstream_chart(name)["version"].text(), entry.version) << name;
      }
    }
  }
  // Also what exposure adds, and that the fleet really holds everything.
  std::set<std::string> seen;
  const fleet::Fleet fleet = everything();
  for (const fleet::Cluster& cluster : fleet.clusters) {
    for (const Unit& unit : platform_of(fleet, cluster).units) {
      if (!unit.chart || catalog::find(unit.component) == nullptr) continue;
      seen.insert(unit.component);
      if (unit.chart->name == chart_without_values) continue;
      EXPECT_THAT(unknown_keys(unit.chart->name, unit.chart->values), IsEmpty());
    }
  }
  EXPECT_EQ(seen.size(), catalog::entries().size());
}

/// etcd and kube-apiserver alone, on loopback.
class ApiServer {
 public:
  ApiServer() : config_(make_config()), plane_(programs_, options_, endpoints_, config_, "") {
    await([&] { return plane_.is_etcd_ready(); });
    plane_.write_certificate({});
    plane_.start_api_server();
    await([&] { return plane_.is_api_ready(); });
  }

  void await(const std::function<bool()>& holds) {
    const Duration deadline = clock_.elapsed() + 5min;
    while (!holds()) {
      plane_.check_running();
      if (clock_.elapsed() > deadline) throw Error("the API server did not get there in time");
      clock_.sleep(200ms);
    }
  }

  /// Applies strictly. Returns the refusal, or "".
  std::string apply(const Value& object, bool dry_run) {
    const kube::Connection send = connection("admin");
    kube::Api api([&](kube::ApiRequest request) {
      if (request.method == "GET") return send(request);
      request.query.emplace_back("fieldValidation", "Strict");
      if (dry_run) request.query.emplace_back("dryRun", "All");
      return send(request);
    });
    try {
      api.apply(object, "test");
      return "";
    } catch (const kube::ApiError& error) {
      return error.what();
    }
  }

  kube::ApiReply send_as(const std::string& user, const kube::ApiRequest& request) {
    return connection(user)(request);
  }

 private:
  kube::ClusterConfig make_config() const {
    const pki::Identity ca = pki::create_ca({"", {"kubernetes"}}, pki::KeyType::p256,
                                            pki::valid_for(clock_.now(), pki::one_year));
    return {.name = "schemas",
            .endpoint = endpoints_.api_url(),
            .ca_certificate = ca.certificate,
            .ca_key = pki::to_talos_pem(ca.key),
            .service_account_key = pki::to_talos_pem(pki::generate_key(pki::KeyType::p256))};
  }

  kube::Connection connection(const std::string& user) {
    if (!users_.contains(user)) {
      const pki::Identity identity = pki::issue({config_.ca_certificate, config_.ca_key},
                                                {.subject = {user, {"system:masters"}},
                                                 .usage = pki::Usage::client,
                                                 .validity = pki::valid_for(clock_.now(), 24h)});
      users_[user] = {.ca = config_.ca_certificate,
                      .client_certificate = identity.certificate,
                      .client_key = identity.key};
    }
    return kube::connect(client_, endpoints_.api_url(), users_[user]);
  }

  SystemClock clock_;
  kube::real::Programs programs_;
  kube::RealOptions options_;
  kube::real::Endpoints endpoints_;
  kube::ClusterConfig config_;
  kube::real::ControlPlane plane_;
  lab::HttpClient client_;
  std::map<std::string, TlsSettings> users_;
};

void install_crds(ApiServer& server) {
  std::vector<std::string> paths;
  for (const std::string folder : {"crds/", "capi-crds/"}) {
    for (const std::string& file : list_directory(test::upstream_path(folder))) {
      if (!file.ends_with(".yaml")) continue;
      for (const Value& crd : parse_yaml_documents(read_file(test::upstream_path(folder + file)))) {
        ASSERT_EQ(server.apply(crd, false), "");
        paths.push_back("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/" +
                        crd["metadata"]["name"].text());
      }
    }
  }
  server.await([&] {
    const Value conditions =
        server.send_as("admin", {"GET", paths.back()}).body["status"]["conditions"];
    return std::ranges::any_of(conditions.items(), [](const Value& condition) {
      return condition["type"].text() == "Established" && condition["status"].text() == "True";
    });
  });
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

TEST(Upstream, ARealApiServerTakesEveryObjectAndGuardsData) {
  REQUIRE_UPSTREAM();
  ApiServer server;
  install_crds(server);

  std::set<std::string> tried;
  for (const Value& object : all_objects()) {
    if (!tried.insert(to_json(object)).second) continue;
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
