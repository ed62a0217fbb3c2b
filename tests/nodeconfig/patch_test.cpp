#include "nodeconfig/talos/patch.hpp"

#include <random>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "base/text.hpp"
#include "base/yaml.hpp"
#include "nodeconfig/talos/diff.hpp"
#include "tests/nodeconfig/support.hpp"
#include "tests/support/errors.hpp"

namespace slipway::nodeconfig {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using Patches = std::vector<std::string>;

std::string document(const std::string& kind, const std::string& rest) {
  return fmt::format("{{apiVersion: v1alpha1, kind: {}, {}}}", kind, rest);
}

MachineConfig patched(int contract, const Patches& patches) {
  MachineConfig config = base_config(base_settings(contract), test_secrets());
  for (const auto& text : patches) apply_patch(config, patch_of(text));
  return config;
}

CommandResult talosctl_patch(const MachineConfig& config, const Patches& patches) {
  const Talosctl talosctl;
  std::vector<std::string> arguments = {"machineconfig", "patch",
                                        talosctl.file("config", config.text().reveal())};
  for (const auto& text : patches) {
    arguments.push_back("--patch=@" + talosctl.file(std::to_string(arguments.size()), text));
  }
  return talosctl(arguments);
}

/// Both results pass through talosctl, which writes out some empty fields and drops others.
void expect_as_talosctl(int contract, Patches patches) {
  SCOPED_TRACE(join(patches, "\nthen "));
  const std::string nothing = "machine: {}";
  const CommandResult ours = talosctl_patch(patched(contract, patches), {nothing});
  patches.push_back(nothing);
  const CommandResult theirs = talosctl_patch(patched(contract, {}), patches);
  ASSERT_EQ(theirs.status, 0) << theirs.err;
  ASSERT_EQ(ours.status, 0) << ours.err;
  const auto changes = diff_configs(MachineConfig::parse(Secret(theirs.out)),
                                    MachineConfig::parse(Secret(ours.out)), {1, 12, 6});
  EXPECT_TRUE(ours.out == theirs.out) << (changes.empty() ? "the order" : changes.front().str());
}

TEST(Patch, MergesAsTalosctlDoes) {
  const auto rule = [](const std::string& rest) {
    return document("NetworkRuleConfig", "name: a, " + rest);
  };
  const auto files = [](const std::string& items) {
    return document("ExtensionServiceConfig", "name: a, configFiles: [" + items + "]");
  };
  const auto volume = [](const std::string& name, const std::string& size) {
    return document("UserVolumeConfig", fmt::format("name: {}, provisioning: {{{}}}", name, size));
  };
  const Patches cases[] = {
      // Documents.
      {document("HostnameConfig", "auto: 'off', hostname: x")},
      {volume("b", "minSize: 1GiB") + "\n---\n" + volume("a", "maxSize: 9GiB") +
           "\n---\ndebug: true",
       volume("b", "minSize: 2GiB, grow: true")},
      // Scalars.
      {"cluster: {clusterName: other, network: {dnsDomain: ''}, discovery: {enabled: false}}",
       "machine: {install: null, features: {kubePrism: {port: 0}}, kubelet: {image: null}}"},
      {"machine: {network: {kubespan: {mtu: 1400}}}", "machine: {network: {kubespan: {mtu: 0}}}"},
      // Maps.
      {"machine: {sysctls: {a: 1, b: '1', c: x}, nodeLabels: {d: , e: ''}}",
       "machine: {sysctls: {a: 0, b: 0, c: '', f: 1.10}}"},
      {"machine: {kubelet: {extraConfig: {a: {b: 1, c: [x], d: true, e: 5}}}}",
       "machine: {kubelet: {extraConfig: {a: {b: 2, c: [x], d: false, e: 0, f: 0}}}}"},
      // Lists.
      {"machine: {certSANs: [a, b]}", "machine: {certSANs: [a]}", "machine: {certSANs: []}"},
      {"machine: {files: [{path: /var/a, permissions: 0o644, op: create, content: \"a\\n\"}]}",
       "machine: {files: [{path: /var/a, permissions: 0644, op: append, content: b}]}"},
      // Replaced whole.
      {"cluster: {network: {podSubnets: [10.1.0.0/16], serviceSubnets: [10.2.0.0/16]}, "
       "apiServer: {auditPolicy: {rules: [{level: None}]}}, ca: {crt: YWJj}}"},
      {rule("portSelector: {ports: [80], protocol: tcp}, ingress: [{subnet: 10.0.0.0/8}]"),
       rule("portSelector: {ports: [443]}, ingress: [{subnet: 10.1.0.0/16}]")},
      // Merged by key.
      {"machine: {network: {interfaces: [{interface: a, vlans: [{vlanId: 1, mtu: 1400}]}, "
       "{deviceSelector: {driver: x}, mtu: 1300}, {interface: a, dhcp: true}]}}",
       "machine: {network: {interfaces: [{interface: a, vlans: [{vlanId: 1, dhcp: true}, "
       "{vlanId: 2}]}, {deviceSelector: {driver: x}, dhcp: true}, {deviceSelector: {driver: "
       "z}}]}}"},
      {"cluster: {apiServer: {admissionControl: [{name: PodSecurity, configuration: {defaults: "
       "{enforce: privileged}, exemptions: {namespaces: [a]}}}, {name: B, configuration: {c: "
       "d}}]}}"},
      {files("{mountPath: /a, content: one}"),
       files("{mountPath: /a, content: two}, {mountPath: /b, content: three}")},
      // Deletions.
      {"machine: {features: {hostDNS: {$patch: delete}}, sysctls: {$patch: delete}, nodeLabels: "
       "{node.kubernetes.io/exclude-from-external-load-balancers: {$patch: delete}, a: b}}"},
      {"cluster: {apiServer: {admissionControl: [{name: PodSecurity, configuration: {a: b}}, "
       "{$patch: delete, name: PodSecurity}]}}"},
      {volume("a", "minSize: 1GiB"), volume("b", "minSize: 1GiB"),
       document("UserVolumeConfig", "name: a, $patch: delete"),
       document("HostnameConfig", "$patch: delete")},
      {document("HostnameConfig", "auto: {$patch: delete}, hostname: x")},
  };
  for (const Patches& patches : cases) expect_as_talosctl(12, patches);
}

TEST(Patch, AppliesJsonPatchesAsTalosctlDoes) {
  const char* const cases[] = {
      R"([{"op": "add", "path": "/machine/sysctls", "value": {"a": "1"}},
          {"op": "copy", "from": "/machine/sysctls", "path": "/machine/sysfs"},
          {"op": "move", "from": "/machine/sysctls/a", "path": "/machine/sysctls/b~0~1"},
          {"op": "test", "path": "/debug", "value": false},
          {"op": "replace", "path": "/debug", "value": true}])",
      "- {op: add, path: /machine/certSANs/-, value: a}\n"
      "- {op: add, path: /machine/certSANs/0, value: b}\n"
      "- {op: add, path: /machine/certSANs/2, value: c}\n"
      "- {op: add, path: /machine/certSANs/-1, value: d}\n"
      "- {op: replace, path: /machine/certSANs/1, value: e}\n"
      "- {op: remove, path: /machine/certSANs/-2}\n"
      "- {op: remove, path: /cluster/apiServer/admissionControl/0/configuration/defaults}\n"
      "- {op: remove, path: /machine/nodeLabels/node.kubernetes.io~1exclude-from-external-load-"
      "balancers}",
  };
  for (const char* text : cases) expect_as_talosctl(11, {text});
}

TEST(Patch, RefusesWhatTalosctlRefusesAndSaysWhere) {
  const struct {
    Patches patches;
    const char* message;
  } cases[] = {
      {{"debug: true\n---\ndebug: false"}, ":3:1: error: this patch has the main document twice"},
      {{"machine: [hunter2]"}, ":1:10: error: machine is a map in the config, but a list here"},
      {{"machine:\n  certSANs: hunter2"}, ":2:13: error: machine.certSANs is a list"},
      {{"machine: {kubelet: {extraConfig: {a: 1}}}", "machine: {kubelet: {extraConfig: {a: x}}}"},
       "machine.kubelet.extraConfig.a is"},
      {{"machine:\n  nodeLabels:\n    a: {$patch: delete}"},
       ":3:5: error: the config has no machine.nodeLabels.a to delete"},
      {{"cluster: {apiServer: {admissionControl: [{name: hunter2, $patch: delete}]}}"},
       "no item of cluster.apiServer.admissionControl with that name"},
      {{"cluster: {apiServer: {admissionControl: [{configuration: {$patch: delete}}]}}"},
       "is inside a list"},
      {{"cluster: {apiServer: {admissionControl: [{$patch: delete}]}}"}, "which item"},
      {{"machine: {install: {$patch: replace}}"}, "only `$patch: delete`"},
      {{"kind: HostnameConfig"}, "has no apiVersion"},
      {{"hunter2"}, "a map or a list"},
      {{"- {op: test, path: /debug, value: false}\n- {op: remove, path: /machine/a/b}"},
       ":2:3: error: the config has no /machine/a"},
      {{"- {op: add, path: /machine/certSANs/1, value: hunter2}"}, "no /machine/certSANs/1"},
      {{"- {op: test, path: /machine/token, value: hunter2}"}, "another value at /machine/token"},
      {{"- {op: move, from: /machine, path: /machine/a}"}, "the config has no /machine"},
      {{"- {machine: {}}"}, "needs an `op`"},
  };
  for (const auto& [patches, message] : cases) {
    EXPECT_NE(talosctl_patch(patched(11, {}), patches).status, 0) << patches.back();
    const Error error = test::error_from([&, &texts = patches] { patched(11, texts); });
    EXPECT_EQ(error.kind(), ErrorKind::bad_input);
    EXPECT_THAT(error.what(), AllOf(testing::StartsWith("patch.yaml:"), HasSubstr(message),
                                    Not(HasSubstr("hunter2"))));
  }
}

TEST(Patch, MergesKindsThatItHasNoRulesFor) {
  const MachineConfig config =
      patched(12, {document("FutureConfig", "a: [1]"), document("FutureConfig", "a: [2], b: c"),
                   document("LinkConfig", "name: absent, $patch: delete"),
                   "- {op: replace, path: /debug, value: true}",
                   "machine: {kubelet: {extraArgs: {a: [b]}}}",
                   "machine: {kubelet: {extraArgs: {a: [c]}}}"});
  ASSERT_EQ(config.documents.size(), 2U);
  EXPECT_EQ(config.documents[1], parse_yaml(document("FutureConfig", "a: [1, 2], b: c")));
  EXPECT_TRUE(config.main["debug"].is_true());
  EXPECT_THAT(value_at(config.main, "machine.kubelet.extraArgs.a").to_strings(), ElementsAre("c"));
}

TEST(Patch, StopsAJsonPatchThatKeepsDoublingTheConfig) {
  std::string text;
  for (int i = 0; i < 60; ++i)
    text += fmt::format("- {{op: copy, from: /cluster, path: /cluster/{}}}\n", i);
  EXPECT_THAT(test::error_from([&] { patched(11, {text}); }).what(), HasSubstr("too large"));
}

class RandomPatches {
 public:
  explicit RandomPatches(unsigned seed) : random_(seed) {}

  /// Fills each `<hole>` of a few templates, and merges those into one patch.
  std::string next() {
    const std::string machine = some({
        "certSANs: [<word>, <word>]",
        "sysctls: {<key>: <scalar>}",
        "nodeLabels: {<key>: <scalar>}",
        "install: {disk: <text>, wipe: <flag>}",
        "features: {kubePrism: {enabled: <flag>, port: <number>}}",
        "kubelet: {extraArgs: {<key>: <scalar>}, extraConfig: {m: {<key>: <number>}, l: [<word>]}}",
        R"(network: {interfaces: [{deviceSelector: {driver: <word>}, addresses: [<word>]},
           {interface: <word>, mtu: <number>, vlans: [{vlanId: <number>, dhcp: <flag>}]}]})",
        "registries: {mirrors: {<key>: {endpoints: [<word>], overridePath: <flag>}}}",
    });
    const std::string cluster = some({
        "clusterName: <text>",
        "network: {podSubnets: [<word>], dnsDomain: <text>}",
        R"(apiServer: {admissionControl: [{name: <word>, configuration: {<key>: <text>}}],
           auditPolicy: {<key>: <word>}})",
        "inlineManifests: [{name: <word>, contents: <text>}]",
        "extraManifests: {$patch: delete}",
    });
    const std::string extra = document(
        "ExtensionServiceConfig",
        "name: <word>, environment: [<word>], configFiles: [{mountPath: <word>, content: <text>}]");
    return fill(fmt::format("machine: {{{}}}\ncluster: {{{}}}\n---\n{}", machine, cluster, extra));
  }

 private:
  std::string some(const std::vector<std::string>& choices) {
    std::vector<std::string> chosen;
    for (const auto& choice : choices) {
      if (random_() % 3 != 0) chosen.push_back(choice);
    }
    return join(chosen, ", ");
  }

  std::string fill(std::string text) {
    const std::map<std::string, std::vector<std::string>> holes = {
        {"<word>", {"a", "b", "c"}},
        {"<key>", {"k", "l"}},
        {"<flag>", {"true", "false", "null"}},
        {"<number>", {"0", "1", "2"}},
        {"<text>", {"''", "a", "'on'"}},
        {"<scalar>", {"0", "1.10", "''", "a", "false", "null"}},
    };
    for (const auto& [hole, values] : holes) {
      for (auto at = text.find(hole); at != std::string::npos; at = text.find(hole)) {
        text.replace(at, hole.size(), values[random_() % values.size()]);
      }
    }
    return text;
  }

  std::mt19937 random_;
};

TEST(Patch, RandomSequencesEqualTalosctls) {
  for (unsigned seed = 1; seed <= 12; ++seed) {
    RandomPatches random(seed);
    Patches patches(8);
    for (auto& text : patches) text = random.next();
    expect_as_talosctl(11 + static_cast<int>(seed % 2), patches);
  }
}

TEST(Diff, IsEmptyExactlyWhenNothingChanged) {
  for (unsigned seed = 1; seed <= 50; ++seed) {
    RandomPatches random(seed);
    const MachineConfig before = patched(12, {random.next()});
    MachineConfig after = MachineConfig::parse(before.text());
    std::ranges::reverse(after.documents);
    EXPECT_THAT(diff_configs(before, after, {1, 12, 6}), IsEmpty()) << "seed " << seed;
    apply_patch(after, patch_of(random.next()));
    const auto changes = diff_configs(before, after, {1, 12, 6});
    EXPECT_THAT(changes, Not(IsEmpty())) << "seed " << seed;
    EXPECT_EQ(diff_configs(after, before, {1, 12, 6}).size(), changes.size()) << "seed " << seed;
  }
}

std::vector<std::string> lines_of(const std::vector<FieldChange>& changes) {
  std::vector<std::string> lines;
  lines.reserve(changes.size());
  for (const auto& change : changes) lines.push_back(change.str());
  return lines;
}

TEST(Diff, ShowsEachFieldAndWhetherItCostsAReboot) {
  const struct {
    std::string patch;
    const char* line;
    bool reboots_1_12;
    bool reboots_1_14;
  } cases[] = {
      {"machine: {sysctls: {vm.swappiness: 1}}", "machine.sysctls.vm.swappiness: (none) -> 1"},
      {"machine: {certSANs: [a, b]}", "machine.certSANs: [] -> [a, b]"},
      {"machine: {network: {interfaces: [{mtu: 9000}]}}",
       "machine.network.interfaces[0].mtu: (none) -> 9000"},
      {"machine: {features: {kubePrism: {port: 1}}}", "machine.features.kubePrism.port: 7445 -> 1"},
      {"machine: {kubelet: {extraConfig: {registerWithTaints: [{key: gpu}]}}}",
       "machine.kubelet.extraConfig.registerWithTaints[0].key: (none) -> gpu"},
      {document("UserVolumeConfig", "name: a"), "UserVolumeConfig/a: (none) -> {}"},
      {document("HostnameConfig", "$patch: delete"), "HostnameConfig.auto: stable -> (none)"},
      {"machine: {features: {diskQuotaSupport: false}}",
       "machine.features.diskQuotaSupport: true -> false", true, true},
      {"machine: {udev: {rules: [a]}}", "machine.udev.rules: (none) -> [a]", true, true},
      {"cluster: {etcd: {extraArgs: {a: b}}}", "cluster.etcd.extraArgs.a: (none) -> b", true, true},
      {"machine: {baseRuntimeSpecOverrides: {a: b}}",
       "machine.baseRuntimeSpecOverrides.a: (none) -> b", true, false},
  };
  for (const auto& c : cases) {
    const MachineConfig before = patched(12, {});
    const MachineConfig after = patched(12, {c.patch});
    const auto changes = diff_configs(before, after, {1, 12, 6});
    EXPECT_THAT(lines_of(changes), ElementsAre(c.line));
    EXPECT_EQ(needs_reboot(changes), c.reboots_1_12) << c.patch;
    EXPECT_EQ(needs_reboot(diff_configs(before, after, {1, 14, 0})), c.reboots_1_14) << c.patch;
  }
}

TEST(Diff, ShowsNoSecret) {
  const MachineConfig ours = patched(
      12, {"machine: {registries: {config: {r: {auth: {password: hunter2}}}}, env: {A: hunter2}, "
           "files: [{content: hunter2}], pods: [{spec: {args: [hunter2]}}], install: "
           "{extraKernelArgs: ['api=https://a?jointoken=hunter2', 'a --password=hunter2']}}\n"
           "cluster: {inlineManifests: [{contents: hunter2}], extraManifestHeaders: {X: hunter2}, "
           "apiServer: {extraArgs: {oidc-client-secret: hunter2}}, "
           "extraManifests: ['https://me:hunter2@example.net/a']}",
           document("WireguardConfig", "privateKey: hunter2, peers: [{presharedKey: hunter2}]"),
           document("ExtensionServiceConfig", "environment: [A=hunter2]"),
           document("FutureConfig", "script: \"a\\nhunter2\"")});
  const std::string shown = join(lines_of(diff_configs({}, ours, {1, 12, 6})), "\n");
  EXPECT_THAT(shown, AllOf(HasSubstr("machine.token: (none) -> (secret)"),
                           Not(HasSubstr("hunter2")), Not(HasSubstr("LS0t"))));
  const TalosSecrets& secrets = test_secrets();
  for (const Secret& secret : {secrets.cluster_id, secrets.cluster_secret, secrets.bootstrap_token,
                               secrets.trustd_token, secrets.secretbox_key}) {
    EXPECT_THAT(shown, Not(HasSubstr(secret.reveal())));
  }
  EXPECT_THAT(test::error_from([] { MachineConfig::parse(Secret("a: *hunter2")); }).what(),
              Not(HasSubstr("hunter2")));
}

}  // namespace
}  // namespace slipway::nodeconfig
