#include <gtest/gtest.h>

#include "base/text.hpp"
#include "tests/fleet/sample.hpp"

namespace slipway::fleet {
namespace {

using sample::errors_in;
using sample::expect_refused;

TEST(BadInput, KeysAndTypes) {
  expect_refused({
      {"controlPlane: {count: 1, ^memroy: 8Gi}",
       "unknown key \"memroy\" in clusters.a.controlPlane", "did you mean \"memory\"?"},
      {"controlPlane: {^cuont: 1}", "unknown key", "\"count\""},
      {"controlPlane: {^count:1}", "unknown key", "a space"},
      {"^vip: 10.0.0.9", "unknown key", "belongs under \"network\""},
      {"/^flavour: 1", "in the top level", "the keys here are version, name"},
      {"/defaults: {^protcted: true}", "in defaults", "\"protected\""},
      {"controlPlane: {count: 1, ^autoscale: {max: 3}}", "unknown key"},
      {"controlPlane: {count: 1, ^count: 3}", "duplicate key \"count\""},
      {"controlPlane: ^3", "must be a map, not"},
      {"workers: ^[a, b]", "must be a map, not a list"},
      {"controlPlane: {count: ^three}", "not a whole number"},
      {"controlPlane: {count: ^1.5}", "not a whole number"},
      {"controlPlane: {count: 1, cores: ^0}", "out of range"},
      {"talos: {patches: [^\"a\\0b\"]}", "neither a patch nor a path"},
      {"components: {metrics-server: {^podSecurity: restricted}}", "has no effect"},
      {"components: {^nfs: {path: /a}}", "needs \"server\"", "add it (the NFS server)"},
      {"protected: ^maybe", "true or false"},
      {"distribution: ^talso\ntemplate: 9000", "cannot be \"talso\"", "\"talos\""},
      {"/version: ^2\n/novelty: 1", "reads version 1 files"},
      {"/name: ^My_Fleet", "not a DNS-safe name"},
      {"workers: {^Big_Pool: {count: 1}}", "not a DNS-safe name"},
      {"workers: {^w: {cores: 2}}", "needs \"count\""},
      {"workers: {w: {count: 1, disks: {^d: {ssd: true}}}}", "needs \"size\""},
      {"^network: {vlan: 3}", "needs \"subnet\""},
      {"/^proxmox: {hosts: [pve1]}", "needs \"storage\""},
      {"/proxmox: {storage: s1, endpoint: ^pve:8006}", "not a Proxmox URL"},
      {"/proxmox: {storage: s1, endpoint: ^'http://pve:8006'}", "not a Proxmox URL"},
      {"/proxmox: {storage: s1, memoryOvercommit: ^1.5}", "not a percentage"},
      {"/proxmox: {storage: s1, vmids: ^300-200}", "not a range of VMIDs"},
      {"/proxmox: {storage: s1, tls: {fingerprint: ^'AB:CD'}}", "not a SHA-256 fingerprint"},
      {"/proxmox: {storage: s1, tls: {^ca: missing.pem}}", "there is no file missing.pem"},
      {"network: {subnet: 10.0.0.0/24, endpoint: ^'https://k8s:6443'}", "not a host name"},
      {"network: {subnet: 10.0.0.0/24, endpoint: ^'{name}.example.net'}", "not a host name"},
      {"network: {subnet: 10.0.0.0/24, certSANs: [^10.0.0.300]}", "not a host name"},
  });
}

TEST(BadInput, Pools) {
  expect_refused({
      {"controlPlane: {^count: 2}", "2 nodes, and needs an odd number"},
      {"controlPlane: {^count: 0}", "needs an odd number"},
      {"controlPlane: {^count: 3, nodes: {2: {absent: true}}}", "besides absent", "raise count"},
      {"controlPlane: {count: 3, ^maxUnavailable: 2}", "one node at a time"},
      {"controlPlane: {count: 1, memory: ^4096}", "\"4096\" is not a size with a unit"},
      {"controlPlane: {count: 3, ^memory: 8M, nodes: {1: {cores: 4}}}", "too small"},
      {"controlPlane: {count: 1, disks: {d: {^size: 1.5Gi}}}", "whole number of GiB", "2Gi"},
      {"controlPlane: {count: 1, nodes: {^2: {cores: 4}}}", "has no node 2"},
      {"controlPlane: {count: 1, nodes: {^0: {cores: 4}}}", "not a node's number"},
      {"controlPlane: {count: 1, labels: {^'a b': c}}", "not a label's key"},
      {"controlPlane: {count: 1, labels: {a: ^'b/c'}}", "not a label's value"},
      {"controlPlane: {count: 1, taints: [^a=b]}", "not a taint"},
      {"controlPlane: {count: 1, taints: [^'a=b:Never']}", "not a taint"},
      {"controlPlane: {count: 1, taints: ['a=b:NoSchedule', ^'a=c:NoSchedule']}", "given twice"},
      {"/proxmox: {storage: s1, hosts: [p1]}\ncontrolPlane: {count: 1, hosts: [^p2]}",
       "not in proxmox.hosts"},
      {"/proxmox: {storage: s1, hosts: [p1]}\ncontrolPlane: {count: 1, nodes: {1: {^host: p2}}}",
       "not in proxmox.hosts"},
      {"workers: {^cp: {count: 1}}", "both have nodes named a-cp-<n>"},
      {"workers: {b-c: {count: 1}}\n"
       "+a-b: {network: {subnet: 10.0.1.0/24}, controlPlane: {count: 1}, workers: {^c: {count: "
       "1}}}",
       "both have nodes named a-b-c-<n>"},
      {"workers: {^a123456789b123456789c123456789d123456789e123456789f123456789: {count: 1}}",
       "pass 63 characters"},
      {"controlPlane: {count: 3, nodes: {1: {vmid: 200}, 2: {^vmid: '200'}}}",
       "both have VMID 200"},
      {"controlPlane: {count: 1, nodes: {1: {^vmid: 9999}}}", "reserved"},
      {"distribution: k3s\ntemplate: 900\ncontrolPlane: {count: 1, nodes: {1: {^vmid: 900}}}",
       "the template of a and a-cp-1"},
      {"controlPlane: {count: 3, nodes: {1: {mac: 'bc:24:11:00:00:0a'}, "
       "3: {^mac: BC-24-11-00-00-0A}}}",
       "both have the MAC address BC:24:11:00:00:0A"},
      {"controlPlane: {count: 1, nodes: {1: {mac: ^'01:00:5e:00:00:01'}}}", "not a unicast MAC"},
      {"/proxmox: {storage: s1, ^vmids: 9998-10000}\ncontrolPlane: {count: 3}",
       "has 2 usable, and the fleet needs 3"},
  });
}

TEST(BadInput, TextForProxmox) {
  expect_refused({
      {"/proxmox: {storage: ^'local,import-from=x'}", "not a storage's name"},
      {"/proxmox: {storage: s1, bridge: ^'vmbr0,tag=4'}", "not a bridge's name"},
      {"controlPlane: {count: 1, storage: ^\"a\\nb\"}", "not a storage's name"},
      {"controlPlane: {count: 1, cpu: ^'host,flags=+aes'}", "not a CPU model"},
      {"controlPlane: {count: 1, pci: [{mapping: ^'0000:01:00.0'}]}", "mapping", "raw PCI"},
      {"controlPlane: {count: 1, pci: [{mapping: gpu, mdev: ^'a=b'}]}", "single option's value"},
      {"controlPlane: {count: 1, pci: [^{mapping: gpu, pcie: true}], vm: {machine: pc}}", "q35"},
      {"controlPlane: {count: 1, disks: {d: {size: 1Gi, options: {cache: ^'none,ro=1'}}}}",
       "single option's value"},
      {"controlPlane: {count: 1, disks: {d: {size: 1Gi, options: {^serial: abc}}}}",
       "managed by slipway", "finds the disk"},
      {"controlPlane: {count: 1, vm: {^scsi12: 'local:8'}}", "managed by slipway", "disks"},
      {"controlPlane: {count: 1, vm: {^description: mine}}", "managed by slipway"},
      {"controlPlane: {count: 1, vm: {^hookscript: x}}", "only by root@pam"},
      {"controlPlane: {count: 1, vm: {^usb0: 'host=1-2'}}", "only by root@pam", "mapping"},
      {"controlPlane: {count: 1, vm: {^baloon: 0}}", "not a Proxmox option", "\"balloon\""},
      {"controlPlane: {count: 1, vm: {vga: ^\"std\\nargs: x\"}}", "not one line of text"},
  });
}

TEST(BadInput, VersionsAndDistributions) {
  expect_refused({
      {"kubernetes: ^1.34", "not a full version"},
      {"talos: {version: v1.12.6}\n^kubernetes: v1.36.0",
       "Talos v1.12.6 cannot run Kubernetes v1.36.0", "1.30 to 1.35"},
      {"talos: {version: v1.10.9}\n^kubernetes: v1.34.3", "cannot run"},
      {"talos: {^version: v1.9.5}", "not supported", "1.10 to 1.14"},
      {"talos: {^version: v1.15.0}", "not supported"},
      {"^kubernetes: v1.34.3+k3s1", "not a release of Kubernetes"},
      {"talos: {patches: [^[1, 2]]}", "not a Talos patch"},
      {"talos: {patches: [^\"a: [\\n\"]}", "of this patch"},
      {"talos: {patches: [^missing.yaml]}", "there is no file"},
      {"^template: 9000", "is for k3s and kubeadm"},
      {"^distribution: k3s", "needs \"template\""},
      {"distribution: k3s\ntemplate: t\n^talos: {boot: iso}", "is for talos"},
      {"distribution: k3s\ntemplate: t\nsshKeys: [^keys/ops.pub]", "not an SSH public key"},
      {"distribution: k3s\nimage: {url: 'https://h/i.img', sha256: ^abc}", "SHA-256"},
  });
}

TEST(BadInput, Scaling) {
  expect_refused({
      {"autoscaler: {image: i}\nworkers: {w: {autoscale: {^min: 3, max: 2}}}", "above max"},
      {"autoscaler: {image: i}\nworkers: {w: {count: 1, ^autoscale: {max: 2}}}", "has both"},
      {"autoscaler: {image: i}\nworkers: {w: {autoscale: {max: 2}, nodes: {^1: {cores: 1}}}}",
       "is autoscaled"},
      {"^autoscaler: {flags: {v: 4}}\nworkers: {w: {autoscale: {max: 2}}}", "no way to run"},
      {"/proxmox: {storage: s1, ^vmids: 200-204}\nautoscaler: {image: i}\n"
       "workers: {w: {autoscale: {max: 5}}}",
       "has 5 usable, and the fleet needs 6"},
      {"autoscaler: {provider: capi}\nworkers: {w: {autoscale: {max: 2}, ^disks: {d: {size: "
       "1Gi}}}}",
       "cannot express this \"disks\""},
      {"autoscaler: {provider: capi}\nworkers: {w: {autoscale: {max: 2}, ^memory: 1025Mi}}",
       "cannot express", "8Mi"},
      {"distribution: k3s\ntemplate: t\nautoscaler: {^provider: capi}\n"
       "workers: {w: {autoscale: {max: 2}}}",
       "cannot add nodes to k3s"},
      {"^distribution: kubeadm\ntemplate: t\ncomponents: {cilium: {}}", "needs \"managedBy\""},
      {"distribution: kubeadm\ntemplate: t\n^managedBy: a\ncomponents: {cilium: {}}",
       "cannot manage itself"},
      {"distribution: kubeadm\ntemplate: t\n^managedBy: mgmt\ncomponents: {cilium: {}}",
       "there is no cluster \"mgmt\""},
      {"^distribution: kubeadm\nmanagedBy: b\ncomponents: {cilium: {}}\n"
       "+b: {network: {subnet: 10.0.1.0/24}, controlPlane: {count: 1}}",
       "needs \"template\""},
  });
}

TEST(BadInput, TheSite) {
  expect_refused({
      {"/s3: {minio: {}}\n/state: {^s3: mino, bucket: state}", "no S3 endpoint", "\"minio\""},
      {"/s3: {minio: {}}\n/^state: {s3: minio}", "needs \"bucket\""},
      {"/s3: {minio: {}}\n/state: {s3: minio, bucket: state, ^dir: x}", "has both"},
      {"/s3: {minio: {}}\n/publish: {s3: minio, bucket: ^a/b}", "not a bucket's name"},
      {"/state: {^key: {openbao: 'a#b'}}", "needs \"secrets.openbao\""},
      {"/state: {key: ^{openbao: no-key}}", "not a path and key"},
      {"/state: {key: ^{evn: KEY}}", "not a reference", "\"env\""},
      {"/state: {key: ^{env: A, file: b}}", "not a reference"},
      {"/secrets: {doppler: {^token: {doppler: TOKEN}}}", "only that token can reach"},
      {"network: {subnet: 10.0.0.0/24, ^unifi: [dns]}", "top-level \"unifi\""},
      {"/unifi: {endpoint: 'https://u'}\n^network: {subnet: 10.0.0.0/24, unifi: [network]}",
       "needs \"vlan\""},
      {"^engine: flux", "top-level \"gitops\""},
      {"/gitops: {repo: ^'--upload-pack=x'}", "not a git repository's URL"},
      {"/gitops: {repo: 'https://g/r', revision: ^'--force'}", "not a branch"},
      {"/gitops: {repo: 'https://g/r', ^sshKey: {env: K}}", "no use with an HTTP(S) repository"},
      {"/gitops: {repo: 'git@g:r', ^sshKey: {env: K}}", "needs \"knownHosts\""},
      {"/gitops: {repo: 'https://g/r', ^dir: ../tree}", "needs \"path\""},
      {"/gitops: {repo: 'https://g/r', ^dir: ./}", "own folder"},
      {"/gitops: {repo: 'https://g/r'}\n^hub: b", "there is no cluster \"b\""},
      {"/gitops: {repo: 'https://g/r'}\n^hub: b\n"
       "+b: {engine: none, network: {subnet: 10.0.1.0/24}, controlPlane: {count: 1}}",
       "the hub b has no engine"},
  });
}

TEST(BadInput, Components) {
  expect_refused({
      {"components: {metrics-server: {^default: true}}", "unknown key \"default\""},
      {"components: {^nfs: {server: nas}}", "needs \"path\""},
      {"components: {nfs: {git: {repo: 'https://g/r'}, ^server: nas}}\n"
       "/gitops: {repo: 'https://g/r'}",
       "this one is your own"},
      {"components: {app: {^chart: {repo: 'https://c', name: app}}}", "needs \"version\""},
      {"components: {app: {^manifests: missing}}", "there is no folder"},
      {"workers: {general: {count: 1}}\ncomponents: {metrics-server: {^runOn: genral}}",
       "has no pool", "\"general\""},
      {"components: {metrics-server: {^via: hub}}", "cluster a has none"},
      {"components: {metrics-server: {values: ^[a]}}", "a map or a file's path"},
      {"components: {metrics-server: {expose: [^{service: web}]}}", "does not say how"},
  });
}

TEST(BadInput, ComesInOneRunInOrderWithItsLines) {
  const std::vector<Diagnostic> errors = errors_in(
      "version: 1\r\nname: site\r\nname: other\r\nproxmox: {storage: s1}\r\nclusters:\r\n"
      "  a:\r\n    network: {subnet: 10.0.0.0/24, vip: 10.0.1.5}\r\n    controlPlane:\r\n"
      "      count: 2  # for now\r\n      memroy: 8GiB\r\n      disk: 32\r\n");
  std::vector<std::string> lines;
  lines.reserve(errors.size());
  for (const Diagnostic& error : errors) lines.emplace_back(trim(error.source_line));
  EXPECT_EQ(join(lines, "|"),
            "name: other|network: {subnet: 10.0.0.0/24, vip: 10.0.1.5}|count: 2|memroy: 8GiB|"
            "disk: 32");
  EXPECT_EQ(render(errors.at(3)),
            "fleet.yaml:10:7: error: unknown key \"memroy\" in clusters.a.controlPlane\n"
            "   10 |       memroy: 8GiB\n"
            "      |       ^\n"
            "  hint: did you mean \"memory\"?\n");
}

TEST(BadInput, NeverShowsWhatMayBeASecret) {
  for (const char* lines : {
           "/proxmox: {storage: s1, token: hunter2}",
           "/proxmox: {storage: 'a,b', token: 'root@pam!x=hunter2'}",
           "/proxmox: {storage: s1, tokn: hunter2}",
           "/proxmox: {storage: s1, password: hunter2}",
           "/proxmox: {storage: s1, password: 22222}",
           "/proxmox: {storage: s1, token:hunter2}",
           "/proxmox: {storage: s1, token: {env: 'x=hunter2'}}",
           "/proxmox: {storage: s1, token: {hunter2}}",
           "/proxmox: {storage: s1, token: [hunter2]}",
           "/proxmox: {storage: s1, token: {env: A}, token: hunter2}",
           "/proxmox: {storage: s1, token: *hunter2}",
           "/proxmox: {storage: s1, token: !hunter2 }",
           "/proxmox: {storage: s1, token: hunter2 ]",
           "/proxmox: {storage: 'a,b'}  # was hunter2",
           "/x-token: &t hunter2\n/proxmox: {storage: s1, token: *t}",
           "/proxmox: {storage: 'a,b', x-old: hunter2}",
           "/secrets: {doppler: hunter2}",
           "/gitops: {repo: 'https://me:hunter2@g/r'}",
           "/gitops: {repo: 'ssh://me:hunter2@g/r'}",
           "/gitops: {repo: 'me:hunter2@g/r'}",
           "/s3: {m: {endpoint: 'https://h/?key=hunter2'}}",
           "components: {grafana: {values: {adminPassword: hunter2}, namespace: A}}",
           "components: {grafana: {secrets: {s: {k: hunter2}}}}",
           "components: {grafana: {secrets: {s: hunter2}}}",
           "components: {grafana: {values: 'password: hunter2'}}",
           "talos: {boot: x, patches: [{machine: {token: hunter2}}]}",
           "talos: {patches: [\"a: *hunter2\\n\"]}",
       }) {
    const std::vector<Diagnostic> errors = errors_in(sample::file(lines));
    EXPECT_FALSE(errors.empty()) << lines;
    for (const Diagnostic& error : errors) {
      const std::string all = error.problem + error.hint + error.source_line;
      EXPECT_FALSE(contains(all, "hunter2") || contains(all, "22222")) << render(error);
    }
  }
  expect_refused({{"/proxmox: {storage: s1, token: ^abc}", "is a secret", "{env: NAME}"}});
}

TEST(BadInput, LaterChecksGetTheSameCare) {
  const Fleet fleet = sample::load("talos: {patches: [{machine: {token: hunter2}}]}");
  const Cluster& cluster = fleet.clusters[0];
  EXPECT_EQ(fleet.diagnostic(cluster.network.marks["subnet"], "p", "h").source_line,
            "    network: {subnet: 10.0.0.0/24}");
  EXPECT_EQ(fleet.diagnostic(cluster.talos.additions.patches[0].mark, "p", "h").source_line, "");
}

TEST(BadInput, FilesPastALimitOrOfAnotherKind) {
  std::string bomb = "x-0: &a0 [1, 1, 1, 1, 1, 1, 1, 1]\n";
  for (int i = 1; i < 20; ++i) {
    const std::string alias = "*a" + std::to_string(i - 1);
    bomb += "x-" + std::to_string(i) + ": &a" + std::to_string(i) + " [" +
            join(std::vector(8, alias), ", ") + "]\n";
  }
  const std::pair<std::string, const char*> cases[] = {
      {"", "the file is empty"},
      {"- a\n- b\n", "not a fleet file"},
      {"version: 1\n---\nname: b\n", "a second YAML document"},
      {"version: 1\n\tname: b\n", "not valid YAML"},
      {"version: 1\nname:\u00A0a\nclusters: {}\n", "line 2 holds a no-break space"},
      {"```yaml\nversion: 1\n```\n", "Markdown fence"},
      {std::string(max_file_bytes + 1, '#'), "larger than the limit"},
      {"x-a: " + std::string(max_file_depth + 1, '['), "levels deep"},
      {bomb, "once aliases are expanded"},
  };
  for (const auto& [text, problem] : cases) {
    const std::vector<Diagnostic> errors = errors_in(text);
    ASSERT_EQ(errors.size(), 1U) << problem;
    EXPECT_TRUE(contains(render(errors[0]), problem)) << render(errors[0]);
  }
}

}  // namespace
}  // namespace slipway::fleet
