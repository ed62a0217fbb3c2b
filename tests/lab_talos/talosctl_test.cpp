// Real talosctl as the judge of the simulated node's validator and wire format.

#include <fmt/core.h>

#include "base/text.hpp"
#include "base/yaml.hpp"
#include "lab/server/rpc_server.hpp"
#include "lab/talos/config_rules.hpp"
#include "tests/lab_talos/bench.hpp"

namespace slipway::lab::bench {
namespace {

using testing::HasSubstr;

/// "" for a config that is accepted.
std::string verdict(const std::string& text, int minor) {
  try {
    talos::validate(talos::MachineConfig(text, minor), true);
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

std::string volume(const std::string& match, const std::string& rest = "minSize: 1GiB") {
  return fmt::format(
      "{{kind: UserVolumeConfig, name: data, provisioning: {{diskSelector: {{match: \"{}\"}}, "
      "{}}}}}",
      match, rest);
}

struct Case {
  std::string changes;
  /// Words that both validators must say; empty if both must accept.
  std::string refusal = {};
  bool is_worker = false;
};

std::vector<Case> cases() {
  return {
      {""},
      {"", "", true},
      {"machine: {bogus: 1}", "unknown keys found during decoding"},
      {"machine: {network: {interfaces: [{interface: eth0, adresses: []}]}}", "adresses"},
      {"{kind: Foo}", R"("Foo" "v1alpha1": not registered)"},
      {"{kind: KubeletConfig}", "not registered"},
      {"{kind: HostnameConfig, hostname: a}", "duplicate document"},
      {"machine: {install: {wipe: [1]}}", "cannot"},
      {"cluster: {apiServer: {extraArgs: {a: [b]}}}", "cannot"},
      {"machine: {sysctls: {vm.nr_hugepages: 1024}, kubelet: {extraConfig: {maxPods: 50}}}"},
      {"machine: {type: master}", "unknown machine type"},
      {"machine: {ca: {key: ''}}", "issuing CA key is required"},
      {"machine: {type: worker}", "issuing Talos API CA key is not allowed"},
      {"cluster: {etcd: {advertisedSubnets: [10.0.0.0/8]}}", "etcd config is only allowed", true},
      {"cluster: {etcd: {advertisedSubnets: [x]}}", "etcd advertised subnet is not valid"},
      {"cluster: {controlPlane: null}", "cluster controlplane endpoint is required"},
      {"cluster: {controlPlane: {endpoint: 'a:6443'}}", "invalid controlplane endpoint"},
      {"cluster: {id: null}", "requires .cluster.id"},
      {"cluster: {network: {cni: {name: cilium}}}", "cni name should be one of"},
      {"cluster: {network: {cni: {name: none}}, proxy: {disabled: true}}"},
      {"cluster: {inlineManifests: [{name: a}, {name: a}]}", R"(name "a" is duplicate)"},
      {"machine: {install: {disk: null}}", "either install disk or diskSelector"},
      {"machine: {install: {extraKernelArgs: [a]}}", "can't be used together"},
      {"machine: {network: {hostname: a}}", "static hostname is already set"},
      {"machine: {network: {nameservers: [192.0.2.1]}}\n---\n{kind: ResolverConfig, nameservers: "
       "[{address: 192.0.2.1}]}",
       ".machine.network.nameservers is already set"},
      {"machine: {time: {servers: [a]}}\n---\n{kind: TimeSyncConfig, ntp: {servers: [b]}}",
       "time servers cannot be specified in both"},
      {"machine: {network: {interfaces: [{interface: eth0, dhcp: true}]}}\n---\n{kind: LinkConfig, "
       "name: eth0}"},
      {"machine: {network: {interfaces: [{dhcp: true}]}}", "required either config section"},
      {"machine: {network: {interfaces: [{interface: eth0, addresses: [10.0.0.1/33]}]}}",
       "invalid CIDR address"},
      {"machine: {network: {interfaces: [{interface: eth0, vip: {ip: 192.0.2.2}}]}}",
       "virtual (shared) IP is not allowed", true},
      {"{kind: Layer2VIPConfig, name: 192.0.2.2, link: eth0}", "", true},
      {"{kind: Layer2VIPConfig, name: 192.0.2.2}", "link must be specified"},
      {"{kind: LinkConfig, name: eth0, addresses: [{address: 10.0.0.1}]}",
       "error decoding document"},
      {"{kind: LinkAliasConfig, name: a, selector: {match: 'link.mac == 1'}}",
       "undefined field 'mac'"},
      {"machine: {nodeLabels: {'a b': c}}", "invalid machine node labels"},
      {"machine: {nodeTaints: {a: 'b:Never'}}", "invalid taint effect"},
      {"machine: {nodeTaints: {a: NoSchedule, example.com/b: 'c:NoExecute'}}"},
      {"machine: {kubelet: {extraConfig: {port: 1}}}", "can't be overridden"},
      {volume("'/dev/disk/by-id/a' in disk.symlinks")},
      {volume("disk.size > 10u * GiB && !system_disk && disk.symlinks.exists(s, s.endsWith('1'))")},
      {volume("disk.size > 10 * GiB"), "found no matching overload"},
      {volume("disk.slot == 'a'"), "undefined field 'slot'"},
      {volume("disk.size >"), "Syntax error"},
      {volume("true", "grow: true"), "min size or max size is required"},
      {volume("true", "minSize: 2GB, maxSize: 1GiB"), "min size is greater than max size"},
      {replace_all(volume("true"), "name: data", "name: a_b"), "name can only contain"},
      {replace_all(volume("true"), "name: data", "name: a, volumeType: disk"),
       "min size, max size and grow are not supported"},
  };
}

TEST(Validator, AgreesWithTalosctl) {
  const Talosctl talosctl;
  const std::string control_plane = talosctl.generate("controlplane", "192.0.2.2");
  const std::string worker = talosctl.generate("worker", "192.0.2.2");
  for (const Case& row : cases()) {
    SCOPED_TRACE(row.changes);
    const std::string config = edited(row.is_worker ? worker : control_plane, row.changes);
    write_file(talosctl.folder / "config.yaml", config);
    const CommandResult real = talosctl.run({"validate", "--mode=metal", "--config=config.yaml"});
    const std::string ours = verdict(config, 12);
    EXPECT_EQ(real.status == 0, row.refusal.empty()) << real.err;
    EXPECT_EQ(ours.empty(), row.refusal.empty()) << ours;
    EXPECT_THAT(real.err, HasSubstr(row.refusal));
    EXPECT_THAT(ours, HasSubstr(row.refusal));
  }
}

TEST(Validator, KnowsWhatEachVersionAdded) {
  const Talosctl talosctl;
  const std::string old_form = talosctl.generate("controlplane", "192.0.2.2", "v1.10");
  const std::vector<std::pair<std::string, int>> first_minor = {
      {"", 10},
      {"{kind: ZswapConfig}", 11},
      {"machine: {install: {grubUseUKICmdline: true}}", 12},
      {"{kind: LinkConfig, name: eth0}", 12},
      {"cluster: {apiServer: {extraArgs: {a: [b]}}}", 13},
      {"{kind: SysctlConfig, params: {a: b}}", 14},
      {"machine: {kubelet: null}\n---\n{kind: KubeletConfig, image: 'k:v1.33.1'}", 14},
      {"{kind: KubeletConfig, image: 'k:v1.33.1'}", 99},
  };
  for (const auto& [changes, since] : first_minor) {
    for (int minor = 10; minor <= 14; ++minor) {
      EXPECT_EQ(verdict(edited(old_form, changes), minor).empty(), minor >= since)
          << minor << " " << changes;
    }
  }
  const std::vector<std::tuple<Version, std::string, bool>> ranges = {
      {{1, 10, 9}, "v1.40.0", true}, {{1, 11, 6}, "v1.34.0", true},  {{1, 11, 6}, "v1.35.0", false},
      {{1, 12, 6}, "v1.30.0", true}, {{1, 13, 9}, "v1.30.0", false}, {{1, 14, 0}, "v1.37.0", true},
      {{1, 14, 0}, "latest", false},
  };
  for (const auto& [talos, tag, fits] : ranges) {
    const talos::MachineConfig config(replace_all(old_form, "v1.33.1", tag), talos.minor);
    if (fits) {
      EXPECT_NO_THROW(talos::validate_kubernetes_versions(config, talos)) << tag;
    } else {
      EXPECT_THROW(talos::validate_kubernetes_versions(config, talos), Error) << tag;
    }
  }
}

/// On loopback, with a port for each node that the system picks.
class OverSockets : public Bench {
 protected:
  OverSockets() : Bench("127.77.9.") {}

  std::string talosctl(int node, std::vector<std::string> arguments, int target = 0) {
    const auto listeners = site_.listeners();
    const auto listener =
        *std::ranges::find(listeners, *Ipv4::parse(address(node)), &talos::Listener::address);
    const RpcServer server(
        {address(node), 0, listener.certificate, listener.key, listener.client_ca},
        [this](const RpcRequest& request) { return site_.serve(request); });
    const std::string place = fmt::format("{}:{}", address(node), server.port());
    arguments.push_back("--endpoints=" + place);
    arguments.push_back(
        "--nodes=" + (listener.client_ca.empty() ? place : address(target == 0 ? node : target)));
    const CommandResult result = talosctl_.run(arguments);
    return result.status == 0 ? result.out : "failed: " + result.err;
  }
};

TEST_F(OverSockets, TalosctlBuildsAndReadsACluster) {
  write_file(talosctl_.folder / "talosconfig", talosctl_.generate("talosconfig", vip()));
  write_file(talosctl_.folder / "first.yaml", control_plane_config());
  create(1);
  create(2);
  clock_.jump(1min);  // talosctl's certificate starts now, by the real clock.
  pass();
  EXPECT_THAT(talosctl(1, {"get", "disks", "--insecure"}), HasSubstr("QEMU HARDDISK"));
  EXPECT_EQ(talosctl(1, {"apply-config", "--insecure", "--file=first.yaml"}), "");
  apply_first(2, worker_config());
  pass();
  EXPECT_EQ(talosctl(1, {"bootstrap"}), "");
  pass();

  EXPECT_THAT(talosctl(1, {"version"}, 2),
              testing::ContainsRegex("NODE: +127.77.9.12\n\tTag: +v1.12.6"));
  EXPECT_THAT(talosctl(1, {"etcd", "members"}),
              testing::ContainsRegex(
                  fmt::format("{:016x} +n1 +https://127.77.9.11:2380", view(1).etcd_member)));
  EXPECT_THAT(talosctl(1, {"etcd", "status"}), HasSubstr("3.6.0"));
  EXPECT_THAT(talosctl(1, {"get", "machinestatus"}, 2),
              testing::ContainsRegex("machine +1 +running +true"));
  EXPECT_THAT(talosctl(2, {"service"}), testing::ContainsRegex("kubelet +Running +OK"));
  const std::map<std::string, std::string> shown = {
      {"extensions", schematic_},   {"nodeaddresses", "127.77.9.11/24"},
      {"hostname", "n1"},           {"volumestatus", "/dev/sda6"},
      {"staticpodstatus", "True"},  {"manifests", "10-kube-proxy"},
      {"systeminformation", "QEMU"}};
  for (const auto& [type, words] : shown) EXPECT_THAT(talosctl(1, {"get", type}), HasSubstr(words));
  EXPECT_THAT(talosctl(1, {"get", "mc", "v1alpha1", "-o", "yaml"}),
              HasSubstr("type: controlplane"));

  EXPECT_EQ(talosctl(1, {"kubeconfig", "kubeconfig"}), "");
  const Value kubeconfig = parse_yaml(read_file(talosctl_.folder / "kubeconfig"));
  EXPECT_EQ(kubeconfig["current-context"], "admin@demo");
  EXPECT_EQ(kubeconfig["clusters"][0]["cluster"]["server"], "https://127.77.9.2:6443");

  // It reads the config back as a resource, patches it, and applies it.
  EXPECT_EQ(talosctl(1, {"patch", "mc", "-p", "machine: {nodeLabels: {team: b}}"}, 2), "");
  EXPECT_THAT(view(2).config, HasSubstr("team: b"));
}

}  // namespace
}  // namespace slipway::lab::bench
