#include <random>

#include "base/text.hpp"
#include "tests/lab_talos/bench.hpp"

namespace slipway::lab::bench {
namespace {

using talos::Stage;
using testing::ElementsAre;
using testing::HasSubstr;

class DayTwo : public Bench {
 protected:
  std::vector<std::string> members(int node) {
    return fields(call(node, "EtcdMemberList").messages.at(0), {1, 3, 3});
  }
  std::string boot_id(int node) {
    return field(
        call(node, "Read", text_field(1, "/proc/sys/kernel/random/boot_id")).messages.at(0), {2});
  }
  bool api_answers() {
    try {
      return kubernetes().get({"v1", "Namespace", "", "default"}).has_value();
    } catch (const TransportError&) {
      return false;
    }
  }
};

TEST_F(DayTwo, ApplyModesDecideWhenAChangeTakesEffect) {
  build_cluster(1, 1);
  const std::string base = worker_config();
  const std::string labelled = edited(base, "machine: {nodeLabels: {team: a}}");
  const std::string disruptive = edited(base, "machine: {env: {A: b}}");
  const std::string first_boot = boot_id(2);

  EXPECT_EQ(field(apply(2, labelled).messages.at(0), {1, 3}), "2");
  pass();
  EXPECT_EQ(kubernetes().get({"v1", "Node", "", "n2"}).value()["metadata"]["labels"]["team"], "a");
  EXPECT_THAT(field(apply(2, labelled, 1, true).messages.at(0), {1, 4}), HasSubstr("No changes."));
  EXPECT_THAT(field(apply(2, disruptive, 1, true).messages.at(0), {1, 4}),
              HasSubstr("with a reboot"));
  EXPECT_THAT(apply(2, disruptive, 2),
              Refused(RpcCode::invalid_argument, "can't be applied in immediate mode"));

  EXPECT_THAT(apply(2, base, 4), Accepted());
  EXPECT_EQ(view(2).config, base);
  pass(20s);
  EXPECT_EQ(view(2).config, labelled);

  EXPECT_THAT(apply(2, disruptive, 3), Accepted());
  pass();
  EXPECT_EQ(field(resource(2, "config", "MachineConfigs.config.talos.dev", "v1alpha1"), {1}),
            labelled);
  EXPECT_EQ(field(resource(2, "config", "MachineConfigs.config.talos.dev", "persistent"), {1}),
            disruptive);
  EXPECT_THAT(call(2, "Reboot"), Accepted());
  EXPECT_EQ(boot_id(2), first_boot) << "the reply comes before the work";
  pass();
  EXPECT_NE(boot_id(2), first_boot);
  EXPECT_EQ(view(2).config, disruptive);

  for (const int mode : {1, 0}) {
    const int boots = view(2).boots;
    EXPECT_THAT(apply(2, base, mode), Accepted());
    pass();
    EXPECT_EQ(view(2).boots, boots + 1) << mode;
  }
}

TEST_F(DayTwo, AKubernetesUpgradeLeavesBootstrapManifestsAlone) {
  build_cluster(1, 0);
  EXPECT_THAT(apply(1, replace_all(control_plane_config(), "v1.33.1", "v1.34.3"), 2), Accepted());
  EXPECT_FALSE(api_answers()) << "the only API server restarts";
  pass();
  kube::Api api = kubernetes();
  const Value pod = api.get({"v1", "Pod", "kube-system", "kube-apiserver-n1"}).value();
  EXPECT_EQ(pod["spec"]["containers"][0]["image"], "registry.k8s.io/kube-apiserver:v1.34.3");
  EXPECT_EQ(pod["metadata"]["annotations"]["talos.dev/config-version"], "2");
  EXPECT_EQ(api.get({"v1", "Node", "", "n1"}).value()["status"]["nodeInfo"]["kubeletVersion"],
            "v1.34.3");
  EXPECT_EQ(api.send({"GET", "/version"}).body["gitVersion"], "v1.34.3");
  const Value proxy = api.get({"apps/v1", "DaemonSet", "kube-system", "kube-proxy"}).value();
  EXPECT_EQ(proxy["spec"]["template"]["spec"]["containers"][0]["image"],
            "registry.k8s.io/kube-proxy:v1.33.1");
  EXPECT_THAT(resource(1, "controlplane", "Manifests.kubernetes.talos.dev", "10-kube-proxy"),
              HasSubstr("kube-proxy:v1.34.3"));
  EXPECT_EQ(view(1).boots, 1);
}

TEST_F(DayTwo, TheVipMovesAndDiesWithQuorum) {
  build_cluster(3, 0);
  ASSERT_TRUE(view(1).holds_vip);
  site_.fault({"stop", "n1"});
  pass();
  EXPECT_TRUE(api_answers());
  EXPECT_FALSE(site_.record("demo").has_lost_quorum);
  EXPECT_THAT(call(2, "EtcdLeaveCluster"), Refused(RpcCode::unknown, "unhealthy cluster"));
  EXPECT_THAT(call(2, "Upgrade", text_field(1, installer("v1.12.11"))),
              Refused(RpcCode::unknown, "is not healthy"));

  site_.fault({"hang", "n2"});
  pass();
  EXPECT_FALSE(api_answers());
  EXPECT_EQ(site_.listeners().size(), 1);
  EXPECT_THAT(call(3, "EtcdMemberList"), Refused(RpcCode::unknown, "no leader"));
  EXPECT_THAT(call(3, "/cluster.ClusterService/HealthCheck"),
              Refused(RpcCode::deadline_exceeded, "etcd"));
  EXPECT_TRUE(site_.record("demo").has_lost_quorum);
  EXPECT_EQ(site_.record("demo").most_control_planes_down, 2);

  site_.fault({"clear"});
  site_.fault({"start", "n1"});
  pass(1s, 6);
  site_.clear_outages();
  EXPECT_TRUE(api_answers());
  EXPECT_THAT(call(3, "/cluster.ClusterService/HealthCheck"), Accepted());
  EXPECT_EQ(site_.record("demo").most_control_planes_down, 0);
}

TEST_F(DayTwo, AnIdleWorkerNoticesChangesElsewhereWithoutTimePassing) {
  build_cluster(1, 1);
  const auto is_registered = [&] { return site_.kubernetes("demo")->node("n2").is_registered; };
  const std::vector<std::vector<std::string>> faults = {
      {"address-taken", address(2)}, {"address-taken", address(1)}, {"hang", "n2"}, {"hang", "n1"}};
  for (const auto& words : faults) {
    site_.fault(words);
    EXPECT_FALSE(is_registered()) << words[0] << " " << words[1];
    site_.fault({"clear"});
    pass();
    ASSERT_TRUE(is_registered());
  }
  administer(1, "POST", "/status/stop");
  EXPECT_FALSE(view(2).is_ready);
}

TEST_F(DayTwo, MembersLeaveAndAreReplaced) {
  build_cluster(3, 0);
  const std::uint64_t dead = view(3).etcd_member;
  site_.fault({"destroy", "n3"});
  create(4);
  pass();
  apply_first(4, control_plane_config());
  pass();
  EXPECT_THAT(console(4), HasSubstr("unhealthy cluster"));
  EXPECT_THAT(call(1, "EtcdRemoveMemberByID", number_field(1, dead)), Accepted());
  EXPECT_THAT(call(1, "EtcdRemoveMemberByID", number_field(1, dead)),
              Refused(RpcCode::not_found, "member not found"));
  pass();
  EXPECT_THAT(members(1), ElementsAre("n1", "n2", "n4"));

  EXPECT_EQ(field(call(1, "EtcdForfeitLeadership").messages.at(0), {1, 2}), "n2");
  EXPECT_EQ(field(call(4, "EtcdStatus").messages.at(0), {1, 2, 4}),
            std::to_string(view(2).etcd_member));
  EXPECT_THAT(call(1, "Reset", number_field(1, 1)), Accepted());
  pass(1s, 8);
  EXPECT_FALSE(site_.proxmox().find_vm("n1")->is_running);
  EXPECT_THAT(members(2), ElementsAre("n2", "n4"));
  EXPECT_TRUE(kubernetes().get({"v1", "Node", "", "n1"})) << "Talos never deletes the Node";
  EXPECT_THAT(call(2, "Upgrade", text_field(1, installer("v1.12.11"))),
              Refused(RpcCode::unknown, "member count(2)"));

  EXPECT_THAT(call(4, "EtcdLeaveCluster"), Accepted());
  EXPECT_THAT(call(2, "Reset", number_field(1, 1)), Accepted());
  pass(2min);
  EXPECT_THAT(console(2), HasSubstr("not enough started members"));
  EXPECT_FALSE(site_.record("demo").has_lost_quorum);
}

TEST_F(DayTwo, AnEmptyResetWipesAndPowersOffWithoutLeaving) {
  build_cluster(3, 1);
  EXPECT_THAT(call(3, "Reset"), Accepted());
  pass();
  EXPECT_THAT(members(1), ElementsAre("n1", "n2", "n3"));
  site_.fault({"start", "n3"});
  pass();
  EXPECT_THAT(console(3), HasSubstr("No bootable device"));

  const auto wiping = [](const char* label) {
    return number_field(2, 1) + text_field(3, text_field(1, label) + number_field(2, 1));
  };
  EXPECT_THAT(call(4, "Reset", wiping("NOPE")), Refused(RpcCode::unknown, "NOPE"));
  EXPECT_THAT(call(4, "Reset", wiping("STATE")), Accepted());
  pass();
  EXPECT_EQ(view(4).stage, Stage::maintenance);

  site_.fault({"ignores-power-button", "n4"});
  site_.proxmox().guest(104)->request_shutdown();
  EXPECT_THAT(call(2, "Shutdown", number_field(1, 1)), Accepted());
  pass();
  EXPECT_TRUE(site_.find_node("104"));
  EXPECT_FALSE(site_.find_node("102"));
  site_.fault({"clear"});
  site_.proxmox().guest(104)->request_shutdown();
  pass();
  EXPECT_FALSE(site_.find_node("104"));

  site_.fault({"never-boots", "*"});
  site_.fault({"start", "n2"});
  pass();
  EXPECT_EQ(view(2).stage, Stage::unknown);
}

TEST_F(DayTwo, UpgradesDrainAndMayFallBack) {
  build_cluster(1, 1);
  const auto upgrade = [&](const std::string& image) {
    EXPECT_THAT(call(2, "Upgrade", text_field(1, image)), Accepted());
    pass(1s, 10);
    return view(2).os.version;
  };
  const auto cluster = site_.kubernetes("demo");
  EXPECT_THAT(call(2, "Upgrade", text_field(1, installer("v1.12.99"))),
              Refused(RpcCode::unknown, "error validating installer image"));
  EXPECT_THAT(call(2, "/machine.ImageService/Pull"),
              Refused(RpcCode::unimplemented, "unknown service"));
  site_.fault({"upgrade-falls-back", "n2"});
  EXPECT_EQ(upgrade(installer("v1.13.9")), "v1.12.6");
  EXPECT_EQ(view(2).boots, 2);
  site_.fault({"clear"});
  EXPECT_THAT(call(2, "Upgrade", text_field(1, installer("v1.13.9"))), Accepted());
  clock_.sleep(1s);
  EXPECT_TRUE(cluster->node("n2").is_cordoned);
  pass(1s, 10);
  EXPECT_EQ(view(2).os.version, "v1.13.9");
  EXPECT_TRUE(view(2).is_ready);
  EXPECT_FALSE(cluster->node("n2").is_cordoned);
  EXPECT_EQ(upgrade(installer("v1.10.9")), "v1.13.9");
  EXPECT_THAT(console(2), HasSubstr("too new to downgrade"));

  const std::string containerd = text_field(1, number_field(1, 1) + number_field(2, 1));
  const std::string next = installer(ImageFactory::versions().back());
  const auto install = [&] {
    return call(2, "/machine.LifecycleService/Upgrade",
                containerd + text_field(2, text_field(1, next)));
  };
  EXPECT_THAT(install(), Refused(RpcCode::internal, "not found"));
  EXPECT_THAT(call(2, "/machine.ImageService/Pull", containerd + text_field(3, next)), Accepted());
  site_.fault({"install-fails", "n2"});
  EXPECT_EQ(field(install().messages.at(1), {1, 2}), "1");
  site_.fault({"clear"});
  EXPECT_EQ(field(install().messages.at(1), {1, 2}), "0");
  pass();
  EXPECT_EQ(view(2).os.version, "v1.13.9") << "this route does not reboot";
  call(2, "Reboot");
  pass();
  EXPECT_THAT(apply(2, worker_config(), 0),
              Refused(RpcCode::unimplemented, "REBOOT mode is not supported"));
  EXPECT_THAT(apply(2, edited(worker_config(), "machine: {env: {A: b}}"), 2), Accepted());
}

TEST_F(DayTwo, ASnapshotRestoresTheCluster) {
  build_cluster(3, 1);
  const kube::Ref note{"v1", "ConfigMap", "default", "note"};
  kubernetes().create(Value::map(
      {{"apiVersion", "v1"}, {"kind", "ConfigMap"}, {"metadata", Value::map({{"name", "note"}})}}));
  const std::vector<std::string> snapshot = call(1, "EtcdSnapshot").messages;
  for (const int node : {1, 2, 3}) {
    call(node, "Reset",
         number_field(2, 1) + text_field(3, text_field(1, "EPHEMERAL") + number_field(2, 1)));
  }
  pass();
  EXPECT_EQ(site_.kubernetes("demo"), nullptr);
  const auto states = [&] { return fields(call(2, "ServiceList").messages.at(0), {1, 2, 2}); };
  EXPECT_THAT(states(), testing::Contains("Preparing"));
  const auto recover = [&](const std::vector<std::string>& chunks) {
    EXPECT_THAT(
        site_.call({address(2), 50000, "/machine.MachineService/EtcdRecover", chunks, {}, admin_}),
        Accepted());
    EXPECT_THAT(call(2, "Bootstrap", number_field(1, 1)), Accepted());
    pass(1s, 6);
  };
  recover({text_field(2, "cut short")});
  EXPECT_THAT(states(), testing::Contains("Failed"));
  recover(snapshot);
  EXPECT_TRUE(kubernetes().get(note));
  EXPECT_EQ(members(1).size(), 3);
  EXPECT_TRUE(view(4).is_ready);
  EXPECT_EQ(site_.record("demo").bootstraps, 1);
  EXPECT_EQ(site_.record("demo").recoveries, 1);
}

TEST_F(DayTwo, TheApiAnswersExactlyWhileAMajorityRuns) {
  build_cluster(5, 0);
  std::mt19937 random(7);
  std::set<int> stopped;
  for (int turn = 0; turn < 20; ++turn) {
    const int node = 1 + static_cast<int>(random() % 5);
    const bool stops = stopped.erase(node) == 0;
    if (stops) stopped.insert(node);
    site_.fault({stops ? "stop" : "start", "n" + std::to_string(node)});
    pass(1s, 2);
    const bool has_majority = stopped.size() <= 2;
    EXPECT_EQ(api_answers(), has_majority) << "turn " << turn;
    EXPECT_EQ(std::ranges::count_if(site_.nodes(), &talos::NodeView::holds_vip),
              has_majority ? 1 : 0);
  }
}

}  // namespace
}  // namespace slipway::lab::bench
