// One real API server with the providers' CRDs, since starting it costs more than all the checks.

#include <set>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "base/files.hpp"
#include "base/json.hpp"
#include "base/process.hpp"
#include "base/url.hpp"
#include "base/yaml.hpp"
#include "capi/machines.hpp"
#include "delivery/objects.hpp"
#include "gitops/capi/objects.hpp"
#include "gitops/objects.hpp"
#include "gitops/platform.hpp"
#include "tests/capi/fleets.hpp"
#include "tests/support/api_server/api_server.hpp"
#include "tests/support/paths.hpp"

namespace slipway::capi {
namespace {

using delivery::condition_of;
using test::ApiServer;

constexpr const char* machines_path =
    "/apis/infrastructure.cluster.x-k8s.io/v1alpha2/namespaces/capi-lab1/proxmoxmachines";

/// Returns how many objects it applied.
int apply_stack(ApiServer& server, const fleet::Fleet& fleet, bool dry_run) {
  int count = 0;
  for (const fleet::Cluster& cluster : fleet.clusters) {
    for (const gitops::Unit& unit : gitops::platform_of(fleet, cluster).units) {
      for (const gitops::Namespace& space : unit.namespaces) {
        EXPECT_EQ(server.apply(gitops::namespace_object(space), false), "");
      }
      for (const Value& object : unit.objects) {
        EXPECT_EQ(server.apply(object, dry_run), "") << to_yaml(object);
        ++count;
      }
    }
  }
  return count;
}

std::string token_of(ApiServer& server, const std::string& space, const std::string& account) {
  const auto path = fmt::format("/api/v1/namespaces/{}/serviceaccounts/{}/token", space, account);
  const Value request =
      parse_yaml("{apiVersion: authentication.k8s.io/v1, kind: TokenRequest, spec: {}}");
  return server.send_as("admin", {"POST", path, {}, request}).body["status"]["token"].as_text();
}

lab::kube::Connection as_account(ApiServer& server, const std::string& space,
                                 const std::string& account) {
  return lab::kube::connect(server.transport(), server.url(),
                            {.ca = server.credentials("admin").ca},
                            Secret(token_of(server, space, account)));
}

void add_proxmox_machine(lab::kube::Api& api, const std::string& name, const std::string& reason,
                         bool has_bootstrap_data, const std::string& paused = "False") {
  Value machine = gitops::make_object("infrastructure.cluster.x-k8s.io/v1alpha2", "ProxmoxMachine",
                                      name, "capi-lab1");
  machine.at("metadata").set("finalizers", Value::list({"example.net/hold"}));
  machine.set("spec", find_object(objects_of(example_with(), "lab1"),
                                  "ProxmoxMachineTemplate")["spec"]["template"]["spec"]);
  api.create(machine);
  const auto condition = [](const char* type, const std::string& status, const std::string& why) {
    return Value::map({{"type", type},
                       {"status", status},
                       {"reason", why},
                       {"message", ""},
                       {"lastTransitionTime", "2026-01-01T00:00:00Z"}});
  };
  const char* status = reason == "Provisioned" ? "True" : "False";
  Value whole = Value::map(
      {{"conditions", Value::list({condition("VirtualMachineProvisioned", status, reason),
                                   condition("Paused", paused, "Stated")})}});
  if (has_bootstrap_data) whole.set("bootstrapDataProvided", true);
  api.patch_status(lab::kube::Ref::of(machine), whole);
}

/// The script as the cluster has it, with the rights that the cluster gives it.
void check_watchdog(ApiServer& server) {
  lab::kube::Api api(server.connection("admin"));
  add_proxmox_machine(api, "stuck", "Provisioned", false);
  add_proxmox_machine(api, "healthy", "Provisioned", true);
  add_proxmox_machine(api, "cloning", "Cloning", false);
  add_proxmox_machine(api, "paused", "Provisioned", false, "True");
  add_proxmox_machine(api, "going", "Provisioned", false);
  ASSERT_EQ(server.send_as("admin", {"DELETE", std::string(machines_path) + "/going"}).status, 200);

  const TempDir folder;
  const Value script = api.get({"v1", "ConfigMap", "capi-lab1", "watchdog"}).value();
  for (const Value::Entry& file : script["data"].entries())
    write_file(folder / file.key, file.value.text());
  write_file(folder / "token", token_of(server, "capi-lab1", "watchdog"));
  write_file(folder / "ca.crt", server.credentials("admin").ca);
  write_file(folder / "namespace", "capi-lab1");
  const Url url = Url::parse(server.url()).value();
  const auto patrol = [&](Time now) {
    const CommandResult result =
        run({.arguments = {"python3", folder / "watchdog.py", "--account", folder.path(), "--once",
                           format_time(now)},
             .environment = {{"KUBERNETES_SERVICE_HOST", url.host},
                             {"KUBERNETES_SERVICE_PORT", std::to_string(url.port)}}});
    EXPECT_EQ(result.status, 0) << result.err;
    return result.out;
  };
  const auto get = [&](const std::string& name) {
    return server.send_as("admin", {"GET", fmt::format("{}/{}", machines_path, name)}).body;
  };
  const Time born = parse_time(get("stuck")["metadata"]["creationTimestamp"].text()).value();
  EXPECT_EQ(patrol(born + 170s), "");
  EXPECT_EQ(patrol(born + 1h), "repaired stuck\n");
  const Value repaired = get("stuck");
  EXPECT_EQ(condition_of(repaired, "VirtualMachineProvisioned")["reason"],
            "WaitingForStaticIPAllocation");
  EXPECT_EQ(condition_of(repaired, "Paused")["reason"], "Stated");
  EXPECT_EQ(patrol(born + 1h), "");

  const lab::kube::Connection watchdog = as_account(server, "capi-lab1", "watchdog");
  EXPECT_EQ(watchdog({"DELETE", std::string(machines_path) + "/healthy"}).status, 403);
  EXPECT_EQ(watchdog({"GET", "/api/v1/namespaces/capi-lab1/secrets"}).status, 403);
}

void check_own_access(ApiServer& server) {
  ASSERT_EQ(server.apply(gitops::make_object("v1", "ServiceAccount", "capi-manager", "cluster-api"),
                         false),
            "");
  const lab::kube::Connection provider = as_account(server, "cluster-api", "capi-manager");
  EXPECT_EQ(provider({"GET", "/"}).status, 200);
  EXPECT_EQ(provider({"GET", "/api/v1/nodes"}).status, 200);
}

/// The server adds defaults, and checks a status as strictly as a spec.
void check_handover(ApiServer& server, const fleet::Fleet& fleet, const std::string& cluster) {
  kube::Client client(
      server.transport(), [&] { return std::vector{server.url()}; }, server.credentials("admin"));
  const Manager manager(cluster, {.manager = "edge"},
                        [&](const std::string& /*name*/) { return &client; });
  SystemClock clock;
  // Only a plan asks Proxmox anything.
  proxmox::Api unused(server.transport(), {.token = Secret("nobody@pve!none=none")});
  vm::Inventory inventory(unused);
  MachineHandover handover(manager, inventory, objects_of(fleet, cluster), clock);
  handover.observe();
  EXPECT_EQ(handover.diff().changes.size(), manager.is_own() ? 1 : 0);
  handover.act({});
  handover.observe();
  EXPECT_EQ(handover.diff().changes.size(), 0);
  const Value live = manager.get("Cluster", cluster).value();
  EXPECT_EQ(condition_of(live, "ControlPlaneInitialized")["status"] == "True", manager.is_own());
}

TEST(RealApiServer, TakesEveryObjectAndRunsTheWatchdog) {
  REQUIRE_UPSTREAM();
  ApiServer server;
  server.install_crds("capi-crds");
  EXPECT_GT(apply_stack(server, example_with(), true), 35);
  const fleet::Fleet fleet = elaborate_example();
  EXPECT_GT(apply_stack(server, fleet, false), 40);

  const std::vector<Value> objects = objects_of(fleet, "lab1");
  Value misspelt = find_object(objects, "MachineDeployment");
  misspelt.at("spec").set("replica", 1);
  EXPECT_THAT(server.apply(misspelt, true), testing::HasSubstr("replica"));
  const Value plane = find_object(objects, "KubeadmControlPlane");
  const Value kube_vip =
      parse_yaml(plane["spec"]["kubeadmConfigSpec"]["files"][0]["content"].text());
  ASSERT_EQ(
      server.apply(gitops::make_object("v1", "ServiceAccount", "default", "kube-system"), false),
      "");
  EXPECT_EQ(server.apply(kube_vip, true), "");

  check_handover(server, fleet, "edge");
  check_handover(server, fleet, "lab1");
  check_own_access(server);
  check_watchdog(server);
}

}  // namespace
}  // namespace slipway::capi
