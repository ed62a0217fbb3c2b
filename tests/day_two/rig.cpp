#include "tests/day_two/rig.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "base/yaml.hpp"
#include "lab/kube/objects.hpp"
#include "tests/harness/writes.hpp"

namespace slipway::test {

namespace {

/// A storage "fast" and a PCI mapping "gpu", for edits to move to.
void add_spare_hardware(lab::Scenario& scenario) {
  auto& site = scenario.site.proxmox;
  auto storage = *std::ranges::find(site.storages, "local-lvm", &lab::proxmox::StorageSetup::name);
  storage.name = "fast";
  site.storages.push_back(storage);
  site.pci_mappings.push_back({"gpu"});
  for (const auto& host : site.hosts) site.pci_mappings.back().nodes.push_back(host.name);
}

}  // namespace

std::string Shape::text() const {
  return fmt::format(
      "version: 1\nname: site\nproxmox: {{endpoint: 'https://pve.example.net:8006', storage: "
      "local-lvm}}\n{}\nclusters:\n  a: {{network: {{subnet: 10.1.0.0/24}}, controlPlane: {{{}}}, "
      "workers: {{{}}}{}{}}}\n",
      fleet, control_plane, workers, cluster.empty() ? "" : ", ", cluster);
}

Rig::Rig(Shape first, bool is_created)
    : shape(std::move(first)), world(shape.text(), {.adjust = add_spare_hardware}) {
  if (!is_created) return;
  const Outcome created = world.run({"apply", "--yes"});
  if (created.status != 0) throw Error(created.err);
  world.site().clear_outages();
  world.site().clear_calls();
}

Outcome Rig::apply(const Words& flags) {
  save();
  Words words = {"apply", "--yes"};
  words.insert(words.end(), flags.begin(), flags.end());
  return world.run(words);
}

testing::AssertionResult Rig::converges(const Words& flags) {
  save();
  return world.converges(flags);
}

Words Rig::plan() {
  save();
  const Outcome outcome = world.run({"plan", "--json"});
  if (outcome.status != 0) return {outcome.err};
  const Value document = outcome.json();
  Words changes;
  for (const Value& change : document["changes"].items()) {
    if (change["kind"] == "image") continue;
    changes.push_back(join({change["action"].text(), change["kind"].text(), change["name"].text(),
                            change["disruption"].text()},
                           " "));
  }
  return changes;
}

testing::AssertionResult Rig::refuses(const Words& said) {
  world.site().clear_calls();
  if (auto applied = apply(losing_data).is(1, said); !applied) return applied;
  if (auto planned = world.run({"plan"}).is(1, said); !planned) return planned;
  if (writes().empty()) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "it first sent " << join(writes(), ", ");
}

Value Rig::administer(const std::string& name, const std::string& method, const std::string& below,
                      const Parameters& parameters) {
  const auto target = vm(name);
  return world.proxmox().administer(
      method, fmt::format("/nodes/{}/qemu/{}{}", target.host, target.vmid, below), parameters);
}

talos::Client Rig::talosctl(const std::string& name) {
  const Value login = parse_yaml(world.run({"talosconfig", "a"}).out)["contexts"]["a"];
  const auto decoded = [&](const char* key) { return base64_decode(login[key].text()).value(); };
  return {world.site(),
          talos(name).addresses.front().str(),
          {.ca = decoded("ca"),
           .client_certificate = decoded("crt"),
           .client_key = Secret(replace_all(decoded("key"), "ED25519 ", ""))}};
}

lab::kube::Api& Rig::kube() {
  if (!kube_) kube_ = world.kube("a");
  return *kube_;
}

Words Rig::vm_names() {
  Words names;
  for (const auto& found : world.proxmox().vms()) {
    if (found.name.starts_with("a-")) names.push_back(found.name);
  }
  std::ranges::sort(names);
  return names;
}

Words Rig::node_names() {
  Words names;
  for (const Value& node : kube().list({"v1", "Node"})) names.push_back(lab::kube::name_of(node));
  std::ranges::sort(names);
  return names;
}

Words Rig::cordoned_nodes() {
  Words names;
  for (const Value& node : kube().list({"v1", "Node"})) {
    if (node["spec"]["unschedulable"].is_true()) names.push_back(lab::kube::name_of(node));
  }
  return names;
}

Words Rig::etcd_members(const std::string& asked) {
  Words names;
  for (const auto& member : talosctl(asked).etcd_members()) names.push_back(member.hostname);
  std::ranges::sort(names);
  return names;
}

std::map<std::string, std::pair<int, int>> Rig::restarts() {
  std::map<std::string, std::pair<int, int>> counts;
  for (const std::string& name : vm_names()) counts[name] = {vm(name).starts, talos(name).boots};
  return counts;
}

Words Rig::writes() {
  Words found;
  for (const lab::Call& call : world.site().calls()) {
    if ((call.service == "proxmox" || call.service == "talos") &&
        is_write(call.method, call.path)) {
      found.push_back(call.method + " " + call.path);
    }
  }
  return found;
}

void Rig::deploy(int replicas, int min_available) {
  for (const Value& object : parse_yaml_documents(fmt::format(R"(
apiVersion: apps/v1
kind: Deployment
metadata: {{name: web, namespace: default}}
spec:
  replicas: {}
  selector: {{matchLabels: {{app: web}}}}
  template:
    metadata: {{labels: {{app: web}}}}
    spec: {{containers: [{{name: web, image: web}}]}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{name: web-budget, namespace: default}}
spec: {{minAvailable: {}, selector: {{matchLabels: {{app: web}}}}}}
)",
                                                              replicas, min_available))) {
    kube().apply(object, "test");
  }
  world.pass(10s);
  fewest_pods = running_pods();
  if (fewest_pods != replicas) throw Error("the Deployment did not come up");
  world.on_tick = [this] {
    try {
      fewest_pods = std::min(fewest_pods, running_pods());
    } catch (const TransportError&) {
      // The VIP is moving, and no pod can be evicted through it meanwhile.
    }
  };
}

/// A pod's own status outlives its machine, so the machine is asked too.
int Rig::running_pods() {
  const auto pods = kube().list({"v1", "Pod", "default"}, {.labels = "app=web"});
  return static_cast<int>(std::ranges::count_if(pods, [&](const Value& pod) {
    const auto machine = world.site().find_node(pod["spec"]["nodeName"].text());
    return lab::kube::is_ready(pod) && !lab::kube::is_terminating(pod) && machine &&
           (machine->os.os == "talos" ? machine->stage == lab::talos::Stage::running
                                      : machine->is_ready);
  }));
}

testing::AssertionResult Rig::kept_quorum(int most_down) {
  const auto record = world.site().record("a");
  if (record.bootstraps == 1 && !record.has_lost_quorum &&
      record.most_control_planes_down <= most_down) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << record.bootstraps << " bootstraps, quorum "
                                     << (record.has_lost_quorum ? "lost" : "kept") << ", "
                                     << record.most_control_planes_down << " down at once";
}

}  // namespace slipway::test
