#include "base/text.hpp"
#include "base/yaml.hpp"
#include "catalog/catalog.hpp"
#include "tests/day_two/rig.hpp"

namespace slipway::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;

std::string daemon_image(Rig& rig, const std::string& name) {
  const Value daemon = rig.kube().get({"apps/v1", "DaemonSet", "kube-system", name}).value();
  return daemon["spec"]["template"]["spec"]["containers"][0]["image"].text();
}

/// The file that kube-proxy's pods are given.
std::string proxy_config(Rig& rig) {
  const Value daemon =
      rig.kube().get({"apps/v1", "DaemonSet", "kube-system", "kube-proxy"}).value();
  const std::string& name =
      daemon["spec"]["template"]["spec"]["volumes"][0]["configMap"]["name"].text();
  return rig.kube()
      .get({"v1", "ConfigMap", "kube-system", name})
      .value()["data"]["config.conf"]
      .text();
}

Value locked(Rig& rig) {
  return parse_yaml(read_file(rig.world.path("fleet.lock")))["clusters"]["a"];
}

TEST(Upgrade, TalosAndThenKubernetesKeepABudgetedDeploymentAvailable) {
  Rig rig({.cluster = "kubernetes: v1.33.6, talos: {version: v1.11.6}"});
  rig.deploy(3, 2);
  const Words machines = rig.vm_names();
  rig.shape.cluster = "kubernetes: v1.33.6, talos: {version: v1.12.6}";
  ASSERT_TRUE(rig.apply().is(0, {"Talos: v1.11.6 -> v1.12.6", "5 nodes will restart"}));
  EXPECT_TRUE(rig.world.plans_nothing());
  for (const std::string& name : machines) EXPECT_EQ(rig.talos(name).os.version, "v1.12.6");

  const auto before = rig.restarts();
  rig.shape.cluster = "kubernetes: v1.34.3, talos: {version: v1.12.6}";
  EXPECT_THAT(rig.plan(), testing::ElementsAre("create backup a none", "update kubernetes a none"));
  ASSERT_TRUE(rig.converges());
  EXPECT_EQ(rig.restarts(), before);
  for (const Value& node : rig.kube().list({"v1", "Node"})) {
    EXPECT_EQ(node["status"]["nodeInfo"]["kubeletVersion"].text(), "v1.34.3");
  }
  EXPECT_THAT(daemon_image(rig, "kube-proxy"), HasSubstr("v1.34.3"));
  EXPECT_GE(rig.fewest_pods, 2);
  EXPECT_TRUE(rig.kept_quorum());
  EXPECT_THAT(rig.cordoned_nodes(), IsEmpty());
}

TEST(Upgrade, EverySupportedMinorLeadsToTheNextAndThenToTheNewLayoutWithTheClustersData) {
  const std::string talos_keys =
      ", encryption: nodeID, patches: [machine: {kubelet: {extraConfig: {maxPods: 50}}}]}";
  Rig rig({.workers = "w: {count: 1, disks: {data: {size: 5Gi}}}",
           .cluster = "kubernetes: v1.31.14, talos: {version: v1.10.9" + talos_keys});
  rig.deploy(1, 0);
  const Value deployed =
      rig.kube().get({"apps/v1", "Deployment", "default", "web"}).value()["metadata"]["uid"];
  const auto disks = rig.vm("a-w-1").config;
  const auto locks = rig.talos("a-w-1").locks;
  for (const auto& [talos, kubernetes] : {std::pair("v1.11.6", "v1.32.10"),
                                          {"v1.12.6", "v1.33.6"},
                                          {"v1.13.9", "v1.34.3"},
                                          {"v1.14.1", "v1.35.2"}}) {
    rig.shape.cluster =
        join({"kubernetes: ", kubernetes, ", talos: {version: ", talos, talos_keys}, "");
    rig.world.site().clear_calls();
    ASSERT_TRUE(rig.converges()) << talos;
    EXPECT_EQ(rig.talos("a-w-1").os.version, talos);
    EXPECT_EQ(contains(join(rig.writes(), " "), "MachineService/Upgrade"),
              talos != std::string("v1.14.1"));
  }
  EXPECT_THAT(rig.talos("a-cp-1").config, testing::Not(HasSubstr("kind: Kube")));
  EXPECT_TRUE(rig.world.run({"update"}).is(0, {"to move, state talos.contract: 1.14"}));

  rig.shape.cluster = "kubernetes: v1.35.2, talos: {version: v1.14.1, contract: 1.14" + talos_keys;
  ASSERT_TRUE(
      rig.apply().is(0, {"documents: (none) -> ", "workloadIsolation", "4 nodes will restart"}));
  rig.shape.cluster = "kubernetes: v1.35.2, talos: {version: v1.14.1" + talos_keys;
  EXPECT_THAT(rig.plan(), IsEmpty()) << "the lock has it now";
  EXPECT_THAT(rig.talos("a-w-1").config,
              AllOf(HasSubstr("kind: KubeletConfig"), HasSubstr("maxPods: 50")));
  EXPECT_EQ(rig.kube().get({"apps/v1", "Deployment", "default", "web"}).value()["metadata"]["uid"],
            deployed);
  EXPECT_EQ(rig.vm("a-w-1").config, disks);
  EXPECT_THAT(rig.talos("a-w-1").locks, AllOf(testing::SizeIs(3), testing::Eq(locks)));
  EXPECT_THAT(rig.talos("a-w-1").volumes, testing::SizeIs(1));
  EXPECT_THAT(proxy_config(rig), HasSubstr("mode"));
  EXPECT_TRUE(rig.kept_quorum());

  rig.shape.cluster = "kubernetes: v1.35.2, talos: {version: v1.13.9" + talos_keys;
  EXPECT_TRUE(rig.refuses({"older minor version"}));
}

TEST(Upgrade, TheNewLayoutIsRefusedWhileItsIsolationWouldCutOffAVolume) {
  Rig rig({.control_plane = "count: 1", .workers = "", .cluster = "talos: {contract: 1.13}"});
  rig.kube().create(parse_yaml(
      "{apiVersion: v1, kind: PersistentVolume, metadata: {name: nas}, spec: {iscsi: {lun: 0}}}"));
  rig.shape.cluster = "talos: {contract: 1.14}";
  EXPECT_TRUE(rig.refuses({"volume nas", "workloadIsolation: false"}));
  rig.shape.cluster =
      "talos: {contract: 1.14, patches: [{apiVersion: v1alpha1, kind: SecurityProfileConfig, "
      "workloadIsolation: false}]}";
  EXPECT_TRUE(rig.converges());
}

TEST(Upgrade, APatchOfKubeProxyReachesTheOneThatRuns) {
  Rig rig({.control_plane = "count: 1", .workers = ""});
  rig.shape.cluster =
      "talos: {patches: [{apiVersion: v1alpha1, kind: KubeProxyConfig, config: "
      "{metricsBindAddress: '0.0.0.0:10249'}}]}";
  ASSERT_TRUE(rig.converges());
  EXPECT_THAT(proxy_config(rig), HasSubstr("0.0.0.0:10249"));
}

TEST(Upgrade, OneWhoseFirstApiServerNeverComesUpCanBeTakenBack) {
  for (const char* control_plane : {"count: 1", "count: 3"}) {
    Rig rig({.control_plane = control_plane,
             .workers = "w: {count: 1}",
             .cluster = "kubernetes: v1.34.3"});
    rig.world.fault({"new-api-server-fails", "a-cp-1"});
    rig.shape.cluster = "kubernetes: v1.35.4";
    EXPECT_TRUE(rig.apply().is(1, {"kube-apiserver v1.35.4 on a-cp-1"}));
    rig.shape.cluster = "kubernetes: v1.34.3";
    ASSERT_TRUE(rig.apply().is(0, {"which never came up"})) << control_plane;
    EXPECT_TRUE(rig.world.plans_nothing());
    EXPECT_THAT(rig.talos("a-cp-1").config, testing::Not(HasSubstr("v1.35.4")));
    rig.world.fault({"clear"});
    rig.world.fault({"new-api-server-fails", "a-cp-2"});
    rig.shape.cluster = "kubernetes: v1.35.4";
    rig.apply();
    rig.shape.cluster = "kubernetes: v1.34.3";
    EXPECT_TRUE(rig.refuses({"downgrade"}));
  }
}

TEST(Upgrade, AnApiThatTheNextMinorRemovesMustNotBeInUse) {
  Rig rig({.control_plane = "count: 1", .workers = "", .cluster = "kubernetes: v1.31.2"});
  std::ignore = rig.kube().send({"GET", "/apis/flowcontrol.apiserver.k8s.io/v1beta3/flowschemas"});
  rig.shape.cluster = "kubernetes: v1.32.10";
  EXPECT_TRUE(rig.refuses({"1.32 removes flowcontrol.apiserver.k8s.io/v1beta3/flowschemas"}));
  rig.shape.cluster = "kubernetes: v1.31.14";
  EXPECT_TRUE(rig.converges());
}

TEST(Upgrade, ThePlanNamesWhatANodeGainsAndLosesAndTakesTheFactorysAliases) {
  Rig rig({.control_plane = "count: 1",
           .workers = "",
           .cluster = "talos: {extensions: [iscsi-tools, i915], kernelArgs: [a=1, quiet]}"});
  rig.shape.cluster =
      "talos: {extensions: [i915-ucode, amdgpu-firmware], kernelArgs: [quiet, token=hunter2]}";
  const Outcome applied = rig.apply();
  EXPECT_TRUE(
      applied.is(0, {"gains extensions: amdgpu\n", "loses extensions: iscsi-tools\n",
                     "gains kernel arguments: (secret)\n", "loses kernel arguments: a=1\n"}));
  EXPECT_THAT(applied.out + applied.err, testing::Not(HasSubstr("hunter2")));
  EXPECT_TRUE(rig.world.plans_nothing());
}

TEST(Upgrade, ATalosThatCannotRunTodaysKubernetesIsRefused) {
  Rig rig({.control_plane = "count: 1",
           .workers = "",
           .cluster = "kubernetes: v1.29.15, talos: {version: v1.11.6}"});
  rig.shape.cluster = "kubernetes: v1.30.14, talos: {version: v1.12.6}";
  EXPECT_TRUE(rig.refuses({"does not run Kubernetes v1.29.15", "upgrade Kubernetes first"}));
}

TEST(Upgrade, OneThatFallsBackStopsThereWithTheNodeInService) {
  Rig rig({.cluster = "talos: {version: v1.12.6}"});
  rig.shape.cluster = "talos: {version: v1.13.9}";
  for (const char* fault : {"upgrade-falls-back", "install-fails"}) {
    rig.world.fault({fault, "a-cp-2"});
    EXPECT_TRUE(rig.apply().is(1, {"a-cp-2", "fell back to Talos v1.12.6"}));
    EXPECT_EQ(rig.talos("a-cp-3").boots + rig.talos("a-w-1").boots, 2);
    EXPECT_THAT(rig.cordoned_nodes(), IsEmpty());
    rig.world.fault({"clear"});
  }
  EXPECT_TRUE(rig.converges());
  EXPECT_TRUE(rig.kept_quorum());
}

TEST(FieldFailure, AKubernetesUpgradeRestoresNoBootstrapCopy) {
  Rig rig({.control_plane = "count: 1", .workers = "", .cluster = "kubernetes: v1.33.6"}, false);
  const std::string patch =
      R"(, talos: {patches: [{cluster: {inlineManifests: [{name: cilium, contents: '{
    apiVersion: apps/v1, kind: DaemonSet, metadata: {name: cilium, namespace: kube-system},
    spec: {selector: {matchLabels: {app: c}}, template: {metadata: {labels: {app: c}},
    spec: {containers: [{name: c, image: "cilium:old"}]}}}}'}]}}]})";
  rig.shape.cluster += patch;
  ASSERT_TRUE(rig.converges());
  for (const char* name : {"cilium", "kube-flannel"}) {
    Value daemon = rig.kube().get({"apps/v1", "DaemonSet", "kube-system", name}).value();
    daemon.at("spec")
        .at("template")
        .at("spec")
        .at("containers")
        .edit_items()[0]
        .set("image", "cni:new");
    if (name != std::string("cilium")) {
      daemon.at("metadata").at("annotations").set("argocd.argoproj.io/tracking-id", "cni");
    }
    rig.kube().update(daemon);
  }
  rig.shape.cluster = "kubernetes: v1.34.3" + patch;
  ASSERT_TRUE(rig.converges());
  EXPECT_EQ(daemon_image(rig, "cilium"), "cni:new");
  EXPECT_EQ(daemon_image(rig, "kube-flannel"), "cni:new");
  EXPECT_THAT(daemon_image(rig, "kube-proxy"), HasSubstr("v1.34.3"));
}

TEST(Upgrade, KubernetesThatSomeoneUpgradedByHandIsNeverTakenBack) {
  Rig rig(
      {.control_plane = "count: 1", .workers = "w: {count: 1}", .cluster = "kubernetes: v1.33.6"});
  rig.talosctl("a-cp-1").apply(
      Secret(replace_all(rig.talos("a-cp-1").config, "v1.33.6", "v1.34.3")),
      talos::ApplyMode::no_reboot);
  rig.world.pass(10s);
  EXPECT_TRUE(rig.refuses({"v1.34.3", "downgrade"}));
  rig.shape.cluster = "kubernetes: v1.34.3";
  ASSERT_TRUE(rig.converges());
  EXPECT_THAT(rig.talos("a-w-1").config, HasSubstr("kubelet:v1.34.3"));
}

TEST(Update, MovesOneMinorForEachApplyUntilItReachesTheRecommendedVersions) {
  Rig rig({.control_plane = "count: 1",
           .workers = "",
           .cluster = "kubernetes: v1.32.10, talos: {version: v1.10.9}"});
  EXPECT_TRUE(rig.world.run({"update"}).is(0, {"the fleet file states it", "Nothing to update"}));
  rig.shape.cluster = "";
  EXPECT_THAT(rig.plan(), IsEmpty());

  EXPECT_TRUE(rig.world.run({"update", "talso"}).is(3, {"did you mean \"talos\""}));
  EXPECT_TRUE(rig.world.run({"update", "talos"}).is(0, {"v1.10.9 -> v1.11.6"}));
  EXPECT_EQ(locked(rig)["kubernetes"].text(), "v1.32.10");
  EXPECT_TRUE(rig.world.run({"update"}).is(0, {"has not been applied", "v1.32.10 -> v1.33.6"}));
  EXPECT_EQ(locked(rig)["talos"].text(), "v1.11.6");
  ASSERT_TRUE(rig.converges());

  EXPECT_EQ(rig.world.run({"update", "a", "--json"}).json()["versions"][0]["to"].text(),
            "v1.12.11");
  for (int step = 0; step < 4; ++step) {
    ASSERT_TRUE(rig.converges());
    ASSERT_TRUE(rig.world.run({"update"}).is(0));
  }
  EXPECT_EQ(rig.talos("a-cp-1").os.version, "v1.14.1");
  EXPECT_EQ(locked(rig)["kubernetes"].text(), "v1.37.1");
  EXPECT_EQ(locked(rig)["contract"].text(), "1.10");
  EXPECT_TRUE(rig.world.run({"update"}).is(0, {"Nothing to update"}));
}

TEST(Update, MovesChartsButNeverSkipsAMinorOfOneThatHoldsData) {
  Rig rig(
      {.workers = "w: {count: 3, disks: {data: {size: 10Gi, use: longhorn}}}",
       .cluster = "components: {longhorn: , metrics-server: , cert-manager: {version: v1.0.0}}"},
      false);
  write_file(rig.world.path("fleet.lock"),
             "version: 1\nclusters: {a: {talos: v1.13.9, charts: {longhorn: 1.5.0, metrics-server: "
             "3.1.0}}}");
  EXPECT_TRUE(rig.world.run({"update"}).is(0, {"must not skip a minor", "states it"}));
  const Value lock = locked(rig);
  EXPECT_EQ(lock["charts"]["longhorn"].text(), "1.5.0");
  EXPECT_EQ(lock["charts"]["metrics-server"].text(), catalog::find("metrics-server")->version);
  EXPECT_EQ(lock["talos"].text(), "v1.14.1");
}

TEST(Upgrade, AnInstallerThatFailsOnANewerTalosCostsNoRestart) {
  Rig rig({.control_plane = "count: 1",
           .workers = "w: {count: 1}",
           .cluster = "talos: {version: v1.13.9}"});
  const auto before = rig.restarts();
  rig.world.fault({"install-fails", "a-cp-1"});
  rig.shape.cluster = "talos: {version: v1.14.1}";
  EXPECT_TRUE(rig.apply().is(1, {"the installer on", "exited with 1"}));
  EXPECT_EQ(rig.restarts(), before);
  EXPECT_THAT(rig.cordoned_nodes(), IsEmpty());
}

TEST(Upgrade, AKubernetesWhoseImageIsMissingChangesNothingAndCanBeTakenBack) {
  Rig rig(
      {.control_plane = "count: 1", .workers = "w: {count: 1}", .cluster = "kubernetes: v1.34.1"});
  const std::string config = rig.talos("a-cp-1").config;
  int patch = 30;
  for (const std::string part : {"kube-apiserver", "kube-scheduler", "kube-proxy", "kubelet"}) {
    const std::string version = "v1.34." + std::to_string(patch++);
    rig.world.fault({"missing-image", part + ":" + version});
    rig.shape.cluster = "kubernetes: " + version;
    EXPECT_TRUE(rig.apply().is(1, {part + ":" + version, "not found", "set it back to v1.34.1"}));
    EXPECT_TRUE(rig.talos("a-cp-1").config == config) << part;
    EXPECT_TRUE(rig.talos("a-cp-1").is_ready);
    rig.shape.cluster = "kubernetes: v1.34.1";
    EXPECT_THAT(rig.plan(), IsEmpty());
  }
  rig.shape.cluster = "kubernetes: v1.34.3";
  EXPECT_TRUE(rig.converges());
}

TEST(Upgrade, KernelArgumentsReachTheKernelUnderEveryContract) {
  for (const auto& [from, to] :
       {std::pair("v1.10.9", "v1.11.6"), {"v1.11.6", "v1.12.6"}, {"v1.12.6", "v1.13.9"}}) {
    const auto cluster = [](const std::string& version, const std::string& arguments) {
      return "kubernetes: v1.33.6, talos: {version: " + version + ", kernelArgs: [" + arguments +
             "]}";
    };
    Rig rig({.control_plane = "count: 1", .workers = "", .cluster = cluster(from, "a=1")});
    for (const auto& [version, arguments] : {std::pair(from, "b=2"), {to, "b=2"}, {to, ""}}) {
      rig.shape.cluster = cluster(version, arguments);
      ASSERT_TRUE(rig.converges()) << rig.shape.cluster;
      EXPECT_EQ(join(rig.talos("a-cp-1").os.kernel_args, " "), arguments) << from;
    }
  }
}

}  // namespace
}  // namespace slipway::test
