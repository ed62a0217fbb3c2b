// What a command finds inside the lab.

#include <fmt/core.h>

#include "base/json.hpp"
#include "base/size.hpp"
#include "base/text.hpp"
#include "fleet/load/load.hpp"
#include "fleet/load/to_value.hpp"
#include "lab/scenario/scenario.hpp"
#include "secrets/stores.hpp"
#include "tests/lab_run/lab.hpp"

namespace slipway::lab {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

std::vector<std::string> column(const std::string& reply, const std::string& key) {
  const Value rows = parse_json(reply)["data"];
  std::vector<std::string> texts;
  for (const Value& row : rows.items()) texts.push_back(row[key].text());
  return texts;
}

TEST_F(Lab, ProxmoxerDrivesBothMajors) {
  // With no endpoint, and nothing beyond loopback, this needs no namespaces.
  put("fleet.yaml", R"(version: 1
name: t
proxmox: {storage: local-lvm}
clusters:
  a: {distribution: k3s, template: 9000, network: {subnet: 127.9.0.0/24}, controlPlane: {count: 1}})");
  for (const std::string major : {"8", "9"}) {
    const CommandResult result =
        run(lab({"--pve", major, "--hosts=2", "--", "/usr/bin/python3",
                 test::source_path("tests/lab_run/drive_proxmox.py"), major}));
    EXPECT_EQ(result.out, "done\n") << major << result.err;
  }
}

TEST_F(Lab, TalosctlAndKubectlBringUpAClusterOverRealSockets) {
  const bool is_private = namespaces_are_allowed();
  use_example(is_private ? "quickstart" : "loopback");
  const CommandResult result =
      run(lab({"--", test::source_path("tests/lab_run/cluster_by_hand.sh"),
               is_private ? "192.168.1" : "127.77.1",
               is_private ? "https://factory.talos.dev" : "https://127.77.0.20:8443"}));
  EXPECT_THAT(result.out, testing::ContainsRegex("^node +Ready +control-plane")) << result.err;
}

TEST_F(Lab, HasTheHardwareThatAFleetNames) {
  REQUIRE_NAMESPACES();
  put("fleet.yaml", R"(version: 1
name: t
proxmox: {endpoint: [https://a.example.net, https://10.1.0.9:8006], storage: tank-zfs, imageStorage: nas}
clusters:
  big:
    network: {subnet: 10.1.0.0/24, vip: 10.1.0.20, nodes: 10.1.0.30-10.1.0.60, bridge: vmbr4, endpoint: k8s.example.net}
    controlPlane:
      count: 1
      memory: 900Gi
      disks: {data: {size: 10Gi, storage: fast}}
      nodes: {1: {host: tower, pci: [{mapping: gpu}]}}
  small: {distribution: k3s, template: noble, network: {subnet: 10.2.0.0/24}, controlPlane: {count: 1}})");
  const std::vector<std::string> lines = split(inside(R"(
    for path in /nodes /nodes/tower/storage '/nodes/tower/network?type=any_bridge' /cluster/mapping/pci \
        /nodes/tower/qemu /nodes/tower/status; do pve "$path"; echo; done
    PROXMOX_VE_ENDPOINT=https://10.1.0.9:8006 pve /version >/dev/null
    getent hosts k8s.example.net)"),
                                               '\n');
  ASSERT_GE(lines.size(), 7);
  EXPECT_THAT(column(lines[0], "node"), UnorderedElementsAre("tower", "pve1", "pve2"));
  EXPECT_THAT(column(lines[1], "storage"),
              UnorderedElementsAre("local", "local-lvm", "tank-zfs", "nas", "fast"));
  EXPECT_THAT(column(lines[2], "iface"), UnorderedElementsAre("vmbr0", "vmbr4"));
  EXPECT_THAT(column(lines[3], "id"), ElementsAre("gpu"));
  EXPECT_THAT(column(lines[4], "name"), ElementsAre("noble"));
  EXPECT_GT(parse_json(lines[5])["data"]["memory"]["total"].as_int(), 1800 * gib);
  EXPECT_THAT(lines[6], testing::StartsWith("10.1.0.20 "));
}

TEST_F(Lab, StartsForEveryExample) {
  REQUIRE_NAMESPACES();
  const std::string script = R"script(
    slipway validate >/dev/null
    pve /version >/dev/null
    git status --porcelain
    git commit -q --allow-empty -m change
    git push -q
    git clone -q "$(git remote get-url origin)" ~/clone
    git -C ~/clone log -1 --format=%s)script";
  for (const char* name :
       {"cluster-api", "flux-ceph", "ha-platform", "hub-and-spokes", "k3s-rancher"}) {
    use_example(name);
    EXPECT_EQ(inside(script), "change\n") << name;
  }
}

TEST_F(Lab, RunsTheServicesThatAFleetNames) {
  REQUIRE_NAMESPACES();
  put("fleet.yaml", R"(version: 1
name: t
proxmox: {endpoint: https://pve.example.net:8006, storage: local-lvm}
s3: {store: {endpoint: https://s3.example.net, region: eu-1}}
state: {s3: store, bucket: state, key: {openbao: "ops/slipway#key"}}
secrets:
  openbao: {address: https://bao.example.net:8200, mount: team}
  doppler: {project: home, config: prd}
unifi: {endpoint: https://unifi.example.net, apiKey: {doppler: ROUTER_KEY}}
clusters:
  a:
    network: {subnet: 10.5.0.0/24, vlan: 5, endpoint: k8s.example.net, unifi: [network, dns]}
    controlPlane: {count: 1})");
  const std::string out = inside(R"script(
    code() { curl -s -o /dev/null -w '%{http_code} ' "$@" || echo -n "curl:$? "; }
    s3() { code --aws-sigv4 aws:amz:eu-1:s3 -u "$AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY" "$@"; }
    bao() { code -H "X-Vault-Token: $BAO_TOKEN" https://bao.example.net:8200/v1/team/data/ops/slipway; }
    key=$(curl -fsS -H "Authorization: Bearer $DOPPLER_TOKEN" \
      'https://api.doppler.com/v3/configs/config/secrets/download?secrets=ROUTER_KEY' | cut -d'"' -f4)
    unifi() { code -H "X-API-Key: $key" --json "$2" "https://unifi.example.net/proxy/network/$1"; }
    reach() { (: </dev/tcp/$1/9) 2>&1 | grep -o -m1 'refused\|No route\|not known'; }

    s3 -X PUT https://s3.example.net/state
    s3 -X PUT -H 'x-amz-content-sha256: UNSIGNED-PAYLOAD' -d body https://s3.example.net/state/a
    s3 -I https://s3.example.net/state/a
    slipway-lab fault service-fails s3 429; s3 https://s3.example.net/state/a; s3 https://s3.example.net/state/a
    slipway-lab fault service-down s3; s3 https://s3.example.net/state/a; echo
    bao; slipway-lab fault sealed; bao; slipway-lab fault clear; bao; echo

    reach 10.5.0.1; reach k8s.example.net
    unifi api/s/default/rest/networkconf \
      '{"name": "a", "purpose": "corporate", "vlan_enabled": true, "vlan": 5, "ip_subnet": "10.5.0.1/24"}'
    unifi v2/api/site/default/static-dns '{"record_type": "A", "key": "k8s.example.net", "value": "10.5.0.2"}'
    slipway-lab fault clear; echo
    reach 10.5.0.1; reach k8s.example.net
    slipway-lab calls)script");
  EXPECT_THAT(out, testing::StartsWith("200 200 200 429 200 000 curl:7 \n"
                                       "200 503 200 \n"
                                       "No route\nnot known\n"
                                       "200 200 \n"
                                       "refused\nNo route\n"));
  for (const char* service : {"s3", "openbao", "doppler", "unifi"}) {
    EXPECT_THAT(out, HasSubstr(fmt::format(R"("service":"{}")", service)));
  }
}

TEST_F(Lab, LogsCallsAndNamesAFaultThatItCannotUse) {
  use_example("loopback");
  put("fleet.yaml", replace_all(read_file(root / "site/fleet.yaml"), "127.77.", "127.78."));
  const std::vector<std::string> lines = split(inside(R"(
    pve '/nodes?x=1' >/dev/null 2>&1 || true
    slipway-lab calls
    for words in 'service-down unifi' nonsense sealed; do slipway-lab fault $words 2>/dev/null || echo $?; done)"),
                                               '\n');
  ASSERT_THAT(lines, ElementsAre(testing::_, "3", "3", "3", ""));
  const Value call = parse_json(lines[0]);
  EXPECT_TRUE(parse_time(call["time"].text()));
  EXPECT_EQ(call["service"], "proxmox");
  EXPECT_EQ(call["method"], "GET");
  EXPECT_EQ(call["path"], "/api2/json/nodes");
  EXPECT_EQ(call["status"], 400);
}

TEST_F(Lab, ServesACloudImageThatFitsItsChecksum) {
  REQUIRE_NAMESPACES();
  put("fleet.yaml", fmt::format(R"(version: 1
name: t
proxmox: {{storage: local-lvm}}
clusters:
  a:
    distribution: k3s
    image: {{url: https://images.example.net/noble.img, sha256: {}}}
    sshKeys: [{{file: keys/ops.pub}}]
    network: {{subnet: 10.5.0.0/24}}
    controlPlane: {{count: 1}})",
                                std::string(64, 'a')));
  EXPECT_THAT(inside(R"(
    sum=$(curl -fsS https://images.example.net/noble.img | sha256sum)
    grep -q "sha256: ${sum%% *}" fleet.yaml
    pve /version >/dev/null
    cat keys/ops.pub)"),
              testing::StartsWith("ssh-ed25519 AAAAC3NzaC1lZDI1NTE5"));
}

TEST_F(Lab, RoutesAClusterThatIsAddedInside) {
  REQUIRE_NAMESPACES();
  use_example("quickstart");
  EXPECT_THAT(inside(R"(
    echo '  more: {network: {subnet: 10.9.0.0/24, endpoint: more.lan}, controlPlane: {count: 1}}' >>fleet.yaml
    until getent hosts more.lan; do sleep 0.1; done)"),
              AllOf(HasSubstr("10.9.0.2 "), HasSubstr("more.lan")));
}

TEST(Scenario, MakesUpOnlyLoopbackAddressesForAFleetOnLoopback) {
  const std::string text = read_file(test::source_path("examples/loopback.yaml"));
  const auto with_nic = [&](const std::string& nic) {
    return fleet::to_value(fleet::load_text(
        secrets::fleet_schema(), text + "defaults: {controlPlane: {nics: {san: " + nic + "}}}\n"));
  };
  const SiteSetup site = make_scenario(with_nic("{bridge: vmbr1}")).site;
  ASSERT_EQ(site.networks.size(), 2);
  for (const Segment& segment : site.networks) EXPECT_TRUE(segment.dhcp->first.is_loopback());
  for (const auto& host : site.proxmox.hosts) EXPECT_TRUE(host.address.is_loopback());
  EXPECT_THAT(beyond_loopback(with_nic("{bridge: vmbr1, subnet: 10.0.0.0/24}")),
              ElementsAre("nics.san.subnet (10.0.0.0/24)"));
}

TEST_F(Lab, RefusesBadFlagsAndFleets) {
  put("fleet.yaml", "version: 1\nname: t\nproxmux: {}\n");
  put("broken.yaml", "a: [\n");
  const struct {
    std::vector<std::string> options;
    std::string message;
  } cases[] = {
      {{"--pve", "7"}, "--pve takes 8 or 9, not \"7\""},
      {{"--hosts=0"}, "--hosts takes a number from 1 to 64"},
      {{"--pace"}, "--pace takes instant or real"},
      {{"--host", "2"}, "did you mean --hosts?"},
      {{"ls"}, "a command after --"},
      {{"-f", "missing.yaml"}, "cannot read missing.yaml"},
      {{"-f", "broken.yaml"}, "broken.yaml:2:"},
      {{"--", "true"}, "fleet.yaml:3:1"},
  };
  for (const auto& c : cases) {
    const CommandResult result = run(lab(c.options));
    EXPECT_EQ(result.status, 3) << c.message;
    EXPECT_THAT(result.err, HasSubstr(c.message));
  }
  EXPECT_THAT(run({{test::built_program("slipway-lab"), "calls"}, {{"SLIPWAY_LAB", ""}}}).err,
              HasSubstr("only inside a lab"));
}

}  // namespace
}  // namespace slipway::lab
