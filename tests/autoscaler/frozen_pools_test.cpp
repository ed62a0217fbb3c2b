// On-demand nodes that format 1's provider made. See tests/day_two/format-1/README.md.

#include <fmt/core.h>

#include "autoscaler/settings.hpp"
#include "base/digest.hpp"
#include "base/encoding.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "base/yaml.hpp"
#include "fleet/load/load.hpp"
#include "nodeconfig/k3s/user_data.hpp"
#include "secrets/stores.hpp"
#include "tests/autoscaler/rig.hpp"
#include "tests/harness/frozen/frozen.hpp"

namespace slipway::test {
namespace {

class FormatOnePools : public testing::TestWithParam<std::string> {
 protected:
  Frozen frozen{"format-1/autoscaled-" + GetParam()};
  Rig rig{frozen.fleet(), frozen.options(), [this](Rig& made) { thaw(made); }};

  /// Makes it look as if a build that knew fewer keys, and wrote less into a Talos config in other
  /// words, had delivered the pools and made their nodes.
  void make_older() {
    rig.replicas.front().is_dead = true;
    Value secret = rig.api().get({"v1", "Secret", "kube-system", "slipway-autoscaler"}).value();
    std::string record = to_json(
        rig.api().get({"v1", "ConfigMap", "kube-system", "slipway-autoscaler"}).value()["data"]);
    Value settings = parse_json(base64_decode(secret["data"]["settings.json"].text()).value());
    settings.at("network").erase("searchDomain");
    settings.at("pools").at("rich").at("disks").at("scratch").erase("options");
    for (Value::Entry& pool : settings.at("pools").edit_entries()) {
      pool.value.erase("vm");
      const std::string guest = older_guest(pool);
      const std::string name =
          sha256_hex(to_json(autoscaler::makeup_in(settings, pool.key)) + guest).substr(0, 12);
      ASSERT_TRUE(contains(record, pool.value["generation"].text()));
      record = replace_all(record, pool.value["generation"].text(), name);
      pool.value.set("generation", name);
    }
    const auto write = [&](const char* kinds, const Value& data) {
      ASSERT_EQ(
          rig.api()
              .send({"PATCH",
                     fmt::format("/api/v1/namespaces/kube-system/{}/slipway-autoscaler", kinds),
                     {},
                     Value::map({{"data", data}}),
                     "application/merge-patch+json"})
              .status,
          200);
    };
    write("secrets", Value::map({{"settings.json", base64_encode(to_json(settings))}}));
    write("configmaps", parse_json(record));
    rig.start_replica();
    ASSERT_TRUE(rig.settles_at(2));
  }

  /// Each edit plans to replace the nodes of `burst`.
  void expect_edits_to_replace() {
    const std::string cluster = "    controlPlane:";
    std::vector<std::pair<std::string, std::string>> edits = {
        {"memory: 4Gi}", "memory: 6Gi}"},
        {"memory: 4Gi}", "memory: 4Gi, disks: {more: {size: 8Gi}}}"},
        {"10.9.0.0/24}", "10.9.0.0/24, ntp: [time.example.net]}"},
        {"clusters:",
         "mirrors: {registries: {docker.io: ['https://hub.example.net']}}\nclusters:"}};
    if (GetParam() == "talos") {
      edits.emplace_back("4Gi}", "4Gi, talos: {patches: [{machine: {sysctls: {a.b: '1'}}}]}}");
      edits.emplace_back("4Gi}", "4Gi, talos: {extensions: [iscsi-tools]}}");
      edits.emplace_back("10.9.0.0/24}", "10.9.0.0/24, certSANs: [k8s.example.net]}");
    } else {
      edits.emplace_back(cluster, "    cloudInit: {runcmd: [date]}\n" + cluster);
    }
    for (const auto& [from, to] : edits) {
      rig.world.edit(from, to);
      EXPECT_THAT(rig.world.planned(), testing::Contains("replace vm " + rig.vm_names().at(0)))
          << to;
      rig.world.rewrite(frozen.fleet());
    }
  }

 private:
  /// What went into the pool's name beside its makeup.
  std::string older_guest(Value::Entry& pool) {
    if (GetParam() == "talos") {
      std::vector<Value> documents = parse_yaml_documents(pool.value["config"].text());
      EXPECT_TRUE(documents.at(0).at("machine").erase("features"));
      return pool.value.set("config", "# Other words.\n" + to_yaml_documents(documents))["config"]
          .text();
    }
    const fleet::Fleet file =
        fleet::load_text(secrets::fleet_schema(), frozen.fleet(), {}, rig.world.path("fleet.yaml"));
    const fleet::Cluster& spec = file.clusters.at(0);
    const fleet::Node node = fleet::make_node(spec.name, *spec.find_pool(pool.key), 0);
    const Value inputs = nodeconfig::k3s_first_boot_inputs(file, spec, node, {});
    return rig.nodes().at(0)["status"]["nodeInfo"]["kubeletVersion"].text() + to_json(inputs);
  }

  void thaw(Rig& made) {
    made.starts_provider = false;
    frozen.thaw(made.world, made.platform, [&](Journal& journal) {
      made.starts_provider = true;
      made.journal = &journal;
      ASSERT_TRUE(made.world.converges());
      ASSERT_TRUE(
          made.until([&] { return code_of([&] { made.client.refresh(); }) == RpcCode::ok; }));
      made.stand_in.reset();
      ASSERT_TRUE(made.grows_to(2));
      ASSERT_TRUE(made.grows_to(1, "rich"));
      made.world.pass(10s);
    });
    made.start_replica();
  }
};
INSTANTIATE_TEST_SUITE_P(Frozen, FormatOnePools, testing::Values("talos", "k3s"),
                         [](const auto& distribution) { return distribution.param; });

TEST_P(FormatOnePools, KeepTheirNodesAndStillGrowAndShrink) {
  ASSERT_TRUE(rig.settles_at(2));
  ASSERT_TRUE(rig.settles_at(1, "rich"));
  ASSERT_TRUE(disturbs_only(rig.world, {}));
  rig.world.pass(10s);
  ASSERT_TRUE(rig.grows_to(3));
  EXPECT_TRUE(rig.world.plans_nothing());
  rig.delete_all();
  EXPECT_TRUE(rig.settles_at(0));
}

TEST_P(FormatOnePools, ANewKeyReplacesNothingAndAnEditStillDoes) {
  ASSERT_NO_FATAL_FAILURE(make_older());
  expect_edits_to_replace();
  ASSERT_TRUE(disturbs_only(rig.world, {}));
  // From here on, state has the inputs.
  expect_edits_to_replace();
  EXPECT_TRUE(rig.world.plans_nothing());
}

}  // namespace
}  // namespace slipway::test
