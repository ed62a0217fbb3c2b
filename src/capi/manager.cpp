#include "capi/manager.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "delivery/objects.hpp"
#include "gitops/capi/objects.hpp"

namespace slipway::capi {
namespace {

using delivery::condition_of;

constexpr const char* paused_key = "slipway.dev/paused-for-deletion";

std::string collection_of(const std::string& cluster, const std::string& kind) {
  std::string group = core_version;
  if (kind.starts_with("Proxmox")) group = "infrastructure.cluster.x-k8s.io/v1alpha2";
  if (kind == "KubeadmControlPlane") group = "controlplane." + group;
  return fmt::format("/apis/{}/namespaces/{}/{}s", group, namespace_of(cluster), to_lower(kind));
}

std::string explain(const Value& condition) {
  const std::string& message = condition["message"].text();
  return printable(condition["reason"].text() + (message.empty() ? "" : ": " + message));
}

MachineReport machine_from(const Value& object, const Value& vm) {
  const Value& metadata = object["metadata"];
  const Value& status = object["status"];
  MachineReport machine{metadata["name"].text(),
                        metadata["labels"].contains("cluster.x-k8s.io/control-plane"),
                        metadata["labels"][machine_pool_label].text()};
  if (const Value& host = vm["status"]["proxmoxNode"]; host.is_string()) machine.host = host.text();
  if (const auto vmid = vm["spec"]["virtualMachineID"].to_int(); vmid > 0) {
    machine.vmid = static_cast<int>(vmid.value_or(0));
  }
  for (const Value& address : status["addresses"].items()) {
    if (address["type"].text() == "InternalIP") machine.address = address["address"].text();
  }
  if (const Value& version = status["nodeInfo"]["kubeletVersion"]; version.is_string()) {
    machine.kubelet = version.text();
  }
  const Value& ready = condition_of(object, "Ready");
  const Value& provisioned = condition_of(vm, "VirtualMachineProvisioned");
  if (metadata.contains("deletionTimestamp")) {
    machine.detail = "it is being deleted";
  } else if (delivery::holds(ready)) {
    machine.is_ready = true;
  } else if (provisioned["status"].text() == "False") {
    machine.detail = explain(provisioned);
  } else {
    machine.detail = ready.is_null() ? "Cluster API has not reported on it" : explain(ready);
  }
  return machine;
}

}  // namespace

Manager::Manager(std::string cluster, node::ManagerRecord record, Apis apis)
    : cluster_(std::move(cluster)), record_(std::move(record)), apis_(std::move(apis)) {}

std::vector<Value> Manager::list(const std::string& kind) const {
  kube::Client* client = api();
  if (client == nullptr) return {};
  return client->list(collection_of(cluster_, kind),
                      {{"labelSelector", fmt::format("{}={}", cluster_label, cluster_)}});
}

std::optional<Value> Manager::get(const std::string& kind, const std::string& name) const {
  kube::Client* client = api();
  return client == nullptr ? std::nullopt : client->get(path_of(kind, name));
}

std::string Manager::path_of(const std::string& kind, const std::string& name) const {
  return collection_of(cluster_, kind) + "/" + percent_encode(name);
}

std::string Manager::where_to_look() const {
  return fmt::format(
      "in cluster {}, run `kubectl -n {} describe clusters,machines,proxmoxmachines`", name(),
      namespace_of(cluster_));
}

std::string Manager::engine_path() const {
  return (record_.engine->kind == fleet::Engine::flux
              ? "/apis/kustomize.toolkit.fluxcd.io/v1/namespaces/flux-system/kustomizations/"
              : "/apis/argoproj.io/v1alpha1/namespaces/argocd/applications/") +
         record_.engine->name;
}

kube::Client* Manager::engine_api() const {
  return record_.engine ? apis_(record_.engine->host) : nullptr;
}

bool Manager::is_engine_paused() const {
  kube::Client* client = engine_api();
  return client != nullptr && client->get(engine_path())
                                  .value_or(Value())["metadata"]["annotations"]
                                  .contains(paused_key);
}

void Manager::pause_engine(bool is_paused) const {
  kube::Client* client = engine_api();
  if (client == nullptr || !client->get(engine_path())) return;
  const Value flag = is_paused ? Value("true") : Value();
  Value patch;
  patch.at("metadata").at("annotations").set(paused_key, flag);
  if (record_.engine->kind == fleet::Engine::flux) {
    patch.at("spec").set("suspend", is_paused ? Value(true) : Value());
  } else {
    patch.at("metadata").at("annotations").set("argocd.argoproj.io/skip-reconcile", flag);
  }
  client->patch(engine_path(), patch);
}

void Manager::forget_engine() const {
  if (is_engine_paused()) engine_api()->remove(engine_path());
}

std::vector<MachineReport> read_machines(const Manager& manager) {
  std::map<std::string, Value> vms;
  for (const Value& vm : manager.list("ProxmoxMachine")) vms[vm["metadata"]["name"].text()] = vm;
  std::vector<MachineReport> machines;
  for (const Value& object : manager.list("Machine")) {
    machines.push_back(
        machine_from(object, vms[object["spec"]["infrastructureRef"]["name"].text()]));
  }
  return machines;
}

std::string first_trouble(const std::vector<MachineReport>& machines) {
  const auto found = std::ranges::find(machines, false, &MachineReport::is_ready);
  return found == machines.end() ? "" : found->name + ": " + found->detail;
}

}  // namespace slipway::capi
