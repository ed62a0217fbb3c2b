#include "tests/capi/site.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "base/yaml.hpp"
#include "clients/proxmox/api.hpp"
#include "tests/capi/fleets.hpp"

namespace slipway::capi {

Site::Site(const std::string& fleet) : world(fleet) {}

std::vector<Value> Site::objects(const std::string& manager, const std::string& cluster,
                                 const std::string& kind) {
  std::string version = "cluster.x-k8s.io/v1beta2";
  if (kind.starts_with("Proxmox")) version = "infrastructure.cluster.x-k8s.io/v1alpha2";
  if (kind == "KubeadmControlPlane") version = "controlplane." + version;
  if (kind == "Secret") version = "v1";
  lab::kube::Api api = world.kube(manager);
  return api.knows(version, kind) ? api.list({version, kind, "capi-" + cluster})
                                  : std::vector<Value>();
}

test::Words Site::template_hosts() {
  test::Words hosts;
  for (auto& vm : world.proxmox().vms()) {
    if (vm.is_template && contains(vm.config["tags"], "capi-template-")) hosts.push_back(vm.host);
  }
  std::ranges::sort(hosts);
  return hosts;
}

std::string Site::secret(const std::string& manager, const std::string& cluster,
                         const std::string& suffix, const std::string& key) {
  const Value found = find_object(objects(manager, cluster, "Secret"), "Secret", cluster + suffix);
  return base64_decode(found["data"][key].as_text()).value();
}

int Site::make_vm(const std::string& manager, const std::string& cluster, const Value& group) {
  const auto credential = [&](const char* key) {
    return secret(manager, cluster, "-proxmox", key);
  };
  proxmox::Api api(world.site(), {{credential("url")},
                                  {.ca = world.site().ca().certificate},
                                  Secret(credential("token") + "=" + credential("secret"))});
  const Value spec =
      find_object(objects(manager, cluster, "ProxmoxMachineTemplate"), "ProxmoxMachineTemplate",
                  group["spec"]["template"]["spec"]["infrastructureRef"]["name"]
                      .text())["spec"]["template"]["spec"];
  std::vector<Value> matches = api.get("/cluster/resources", {{"type", "vm"}}).items();
  std::erase_if(matches, [&](const Value& vm) {
    return !vm["template"].is_true() || !is_one_of(spec["templateSelector"]["matchTags"][0].text(),
                                                   split(vm["tags"].text(), ';'));
  });
  if (matches.size() != 1) throw Error(fmt::format("{} templates match", matches.size()));

  const std::string host = spec["allowedNodes"][0].text();
  const std::string vmid = api.get("/cluster/nextid").text();
  const std::string path = fmt::format("/nodes/{}/qemu/{}", host, vmid);
  const auto finish = [&](const Value& task) {
    world.pass(1min);
    const std::string on = split(task.text(), ':').at(1);
    const Value status =
        api.get(fmt::format("/nodes/{}/tasks/{}/status", on, percent_encode(task.text())));
    if (status["exitstatus"] != "OK") throw Error(status["exitstatus"].text());
  };
  finish(api.post(
      fmt::format("/nodes/{}/qemu/{}/clone", matches[0]["node"].text(), matches[0]["vmid"].text()),
      {{"newid", vmid},
       {"name", "machine-" + vmid},
       {"full", "1"},
       {"target", host},
       {"storage", spec["storage"].text()},
       {"pool", spec["pool"].text()},
       {"description", spec["description"].text()}}));
  const Value& nic = spec["network"]["networkDevices"][0];
  finish(api.post(
      path + "/config",
      {{"sockets", "1"},
       {"cores", spec["numCores"].text()},
       {"memory", spec["memoryMiB"].text()},
       {"net0", fmt::format("virtio,bridge={},tag={}", nic["bridge"].text(), nic["vlan"].text())},
       {"tags", api.get(path + "/config")["tags"].text() + ";" + spec["tags"][0].text()}}));
  const Value& disk = spec["disks"]["bootVolume"];
  finish(api.put(path + "/resize",
                 {{"disk", disk["disk"].text()}, {"size", disk["sizeGb"].text() + "G"}}));
  const std::string iso = fmt::format("user-data-{}.iso", vmid);
  finish(api.upload(fmt::format("/nodes/{}/storage/local/upload", host),
                    {"iso", iso, Secret("seed")}));
  finish(api.post(path + "/config",
                  {{"ide0", "local:iso/" + iso + ",media=cdrom"}, {"boot", "order=scsi0;ide0"}}));
  finish(api.post(path + "/status/start"));
  finish(api.post(path + "/status/stop"));
  return std::stoi(vmid);
}

void Site::start_lab1() {
  const Ipv4 vip = Ipv4::parse("192.168.4.30").value();
  lab1_ = world.backend().create(
      {.name = "lab1",
       .endpoint = "https://192.168.4.30:6443",
       .ca_certificate = secret("mgmt", "lab1", "-ca", "tls.crt"),
       .ca_key = Secret(secret("mgmt", "lab1", "-ca", "tls.key")),
       .service_account_key = Secret(secret("mgmt", "lab1", "-sa", "tls.key")),
       .version = "v1.35.9"});
  lab1_->serve_at({vip});
  lab1_->run_kubelets({{.name = "lab1-cp-abcde",
                        .addresses = {vip.plus(1)},
                        .is_control_plane = true,
                        .cpus = 2,
                        .memory = 4 * gib,
                        .version = "v1.35.9",
                        .has_builtin_cni = false}});
  world.site().network().occupy(vip);

  lab::kube::Api mgmt = world.kube("mgmt");
  const auto make = [&](const char* object, const char* status) {
    mgmt.patch_status(lab::kube::Ref::of(mgmt.create(parse_yaml(object))), parse_yaml(status));
  };
  make(R"({apiVersion: cluster.x-k8s.io/v1beta2, kind: Machine,
           metadata: {name: lab1-cp-abcde, namespace: capi-lab1, labels: {slipway.dev/pool: cp,
             cluster.x-k8s.io/cluster-name: lab1, cluster.x-k8s.io/control-plane: ""}},
           spec: {infrastructureRef: {name: lab1-cp-abcde}}})",
       R"({addresses: [{type: InternalIP, address: 192.168.4.31}],
           conditions: [{type: Ready, status: "True"}]})");
  make(R"({apiVersion: infrastructure.cluster.x-k8s.io/v1alpha2, kind: ProxmoxMachine,
           metadata: {name: lab1-cp-abcde, namespace: capi-lab1,
             labels: {cluster.x-k8s.io/cluster-name: lab1}}, spec: {virtualMachineID: 555}})",
       "{proxmoxNode: pv1-1}");
  mgmt.patch_status(
      lab::kube::Ref::of(objects("mgmt", "lab1", "KubeadmControlPlane").at(0)),
      parse_yaml("{observedGeneration: 1, replicas: 1, readyReplicas: 1, upToDateReplicas: 1}"));
}

}  // namespace slipway::capi
