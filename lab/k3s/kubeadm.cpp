// A machine that Cluster API made. It shares k3s's record of etcd and the VIP, under `k3s` in its
// disk's data; `kubeadm` there has the documents that kubeadm is given.

#include <algorithm>

#include <fmt/core.h>

#include "base/text.hpp"
#include "base/yaml.hpp"
#include "lab/k3s/world.hpp"
#include "lab/kube/objects.hpp"

namespace slipway::lab::k3s {
namespace {

Value static_pod(const std::string& name, const std::string& version) {
  Value pod = kube::new_object("v1", "Pod", "kube-system", name);
  pod.at("metadata").at("labels").set("component", name).set("tier", "control-plane");
  pod.at("spec")
      .set("hostNetwork", true)
      .at("containers")
      .push(Value::map(
          {{"name", name}, {"image", fmt::format("registry.k8s.io/{}:{}", name, version)}}));
  return pod;
}

}  // namespace

bool Node::install_kubeadm() {
  auto text = system_.read("/run/kubeadm/kubeadm.yaml");
  if (!text) text = system_.read("/run/kubeadm/kubeadm-join-config.yaml");
  if (!text) return false;
  std::string release;
  for (const std::string& command : cloud_config_["runcmd"].to_strings()) {
    const std::vector<std::string> words = split(command, ' ');
    if (contains(command, "s/NODE_ADDRESS/") && !attachment_.bindings.empty())
      text = replace_all(*text, "NODE_ADDRESS", attachment_.bindings.front().address.address.str());
    if (words.size() != 2 || !words[0].ends_with("/install-kubeadm")) continue;
    if (!system_.read(words[0])) throw Error(words[0] + ": not found");
    if (!has_internet()) throw Error("curl: (6) Could not resolve host: pkgs.k8s.io");
    release = "v" + words[1];
  }
  Value settings;
  for (const Value& document : parse_yaml_documents(*text))
    settings.set(document["kind"].text(), document);
  disk()
      .set("kubeadm", settings)
      .at("k3s")
      .set("release", release)
      .set("isServer", settings.contains("InitConfiguration") ||
                           settings["JoinConfiguration"].contains("controlPlane"));
  return true;
}

void Node::describe_kubeadm_kubelet(const Value& registration) {
  kubelet_ = {.name = disk()["hostname"].text(),
              .is_control_plane = disk()["k3s"]["isServer"].is_true(),
              .has_builtin_cni = false};
  if (attachment_.bindings.empty()) throw Error("unable to select an IP from default routes");
  kubelet_.addresses = {attachment_.bindings.front().address.address};
  std::map<std::string, std::string> flags;
  for (const Value& flag : registration["kubeletExtraArgs"].items())
    flags[flag["name"].text()] = flag["value"].text();
  if (flags.contains("node-ip") && flags["node-ip"] != kubelet_.addresses.front().str())
    throw Error(fmt::format(R"(bad --node-ip "{}")", flags["node-ip"]));
  kubelet_.provider_id = flags["provider-id"];
  kubelet_.has_external_cloud_provider = flags["cloud-provider"] == "external";
  for (const std::string& label : split(flags["node-labels"], ','))
    kubelet_.register_labels[label.substr(0, label.find('='))] = label.substr(label.find('=') + 1);
  for (const Value& taint : registration["taints"].items())
    kubelet_.register_taints.push_back(
        {taint["key"].text(), taint["value"].text(), taint["effect"].text()});
  if (is_server()) kubelet_.labels = {{"node-role.kubernetes.io/control-plane", ""}};
}

Cluster& Node::init_with_kubeadm(const Value& settings) {
  const auto file = [&](const std::string& name) {
    return system_.read("/etc/kubernetes/pki/" + name).value_or("");
  };
  const std::string& endpoint = settings["controlPlaneEndpoint"].text();
  Cluster cluster{.id = static_cast<int>(world_.clusters.size()) + 1,
                  .config = {.name = settings["clusterName"].text(),
                             .endpoint = "https://" + endpoint,
                             .ca_certificate = file("ca.crt"),
                             .ca_key = Secret(file("ca.key")),
                             .service_account_key = Secret(file("sa.key")),
                             .service_range = settings["networking"]["serviceSubnet"].text(),
                             .pod_range = settings["networking"]["podSubnet"].text(),
                             .sans = settings["apiServer"]["certSANs"].to_strings(),
                             .version = settings["kubernetesVersion"].text()}};
  const Value vip =
      parse_yaml(system_.read("/etc/kubernetes/manifests/kube-vip.yaml").value_or(""));
  for (const Value& variable : vip["spec"]["containers"][0]["env"].items()) {
    if (variable["name"] == "address") cluster.static_vip = Ipv4::parse(variable["value"].text());
  }
  cluster.kubernetes = world_.kubernetes.create(cluster.config);
  // By this Cluster API knows that kubeadm has finished.
  Value record = kube::new_object("v1", "ConfigMap", "kube-system", "kubeadm-config");
  record.at("data").set("ClusterConfiguration", to_yaml(settings));
  cluster.kubernetes->set_manifests({record});
  world_.records[cluster.config.name] = {cluster.config.ca_certificate,
                                         {.name = cluster.config.name, .bootstraps = 1}};
  return world_.clusters.emplace_back(std::move(cluster));
}

Cluster& Node::join_with_kubeadm(const Value& discovery) {
  const std::string& endpoint = discovery["bootstrapToken"]["apiServerEndpoint"].text();
  const auto address = world_.network.resolve(endpoint.substr(0, endpoint.rfind(':')));
  const auto port = address ? world_.network.reach(port_, *address) : std::nullopt;
  const auto peer = std::ranges::find(world_.nodes, port, &Node::port);
  if (peer == world_.nodes.end() || (*peer)->cluster() == nullptr)
    throw Error(fmt::format("dial tcp {}: connect: no route to host", endpoint));
  return *(*peer)->cluster();
}

void Node::start_kubeadm() {
  const Value settings = disk()["kubeadm"];
  const bool is_first = settings.contains("InitConfiguration");
  const Value& own = settings[is_first ? "InitConfiguration" : "JoinConfiguration"];
  describe_kubeadm_kubelet(own["nodeRegistration"]);
  Value& record = disk().at("k3s");
  Cluster* cluster = world_.find_cluster(record["cluster"].to_int().value_or(0));
  if (cluster == nullptr) {
    cluster = is_first ? &init_with_kubeadm(settings["ClusterConfiguration"])
                       : &join_with_kubeadm(own["discovery"]);
  }
  // A template is taken to have the cluster's version.
  if (record["release"].text().empty()) record.set("release", cluster->config.version);
  record.set("cluster", cluster->id);
  describe_machine();
  if (is_server()) {
    if (!record.contains("member")) join_etcd(*cluster);
    for (const char* name : {"kube-apiserver", "kube-controller-manager", "kube-scheduler", "etcd"})
      kubelet_.static_pods.push_back(static_pod(name, kubelet_.version));
  }
  enter(Stage::running, 200ms, 15s);
}

}  // namespace slipway::lab::k3s
