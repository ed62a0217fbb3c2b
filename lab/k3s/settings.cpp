#include "lab/k3s/settings.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.hpp"
#include "base/version.hpp"
#include "base/yaml.hpp"
#include "pki/certificate.hpp"

namespace slipway::lab::k3s {
namespace {

constexpr std::string_view coredns_text = R"(
apiVersion: apps/v1
kind: Deployment
metadata: {name: coredns, namespace: kube-system}
spec:
  selector: {matchLabels: {k8s-app: kube-dns}}
  template:
    metadata: {labels: {k8s-app: kube-dns}}
    spec:
      tolerations: [{key: node-role.kubernetes.io/control-plane, operator: Exists}]
      containers: [{name: coredns, image: rancher/mirrored-coredns-coredns}]
)";

constexpr std::string_view local_storage_text = R"(
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: local-path
  annotations: {storageclass.kubernetes.io/is-default-class: "true"}
provisioner: rancher.io/local-path
volumeBindingMode: WaitForFirstConsumer
)";

constexpr std::string_view traefik_text = R"(
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata:
  name: traefik
  annotations: {ingressclass.kubernetes.io/is-default-class: "true"}
spec: {controller: traefik.io/ingress-controller}
)";

bool is_reserved_label(const std::string& key) {
  const std::string domain = contains(key, "/") ? "." + key.substr(0, key.find('/')) : "";
  return (domain.ends_with(".kubernetes.io") || domain.ends_with(".k8s.io")) &&
         !domain.ends_with(".node.kubernetes.io") && !domain.ends_with(".kubelet.kubernetes.io") &&
         !is_one_of(key, {"topology.kubernetes.io/region", "topology.kubernetes.io/zone",
                          "kubernetes.io/hostname", "kubernetes.io/arch", "kubernetes.io/os"});
}

std::optional<pki::Identity> read_ca(const System& system, const std::string& name) {
  const std::string stem = "/var/lib/rancher/k3s/server/tls/" + name;
  const auto certificate = system.read(stem + ".crt");
  const auto key = system.read(stem + ".key");
  if (!certificate || !key) return std::nullopt;
  if (!pki::inspect(*certificate).is_ca || !pki::key_matches(*certificate, Secret(*key)))
    throw Error(
        fmt::format("{}.crt: x509: provided PrivateKey doesn't match parent's PublicKey", name));
  return {{*certificate, Secret(*key)}};
}

}  // namespace

Token Token::parse(const std::string& text) {
  Token token{.password = text};
  if (const std::size_t end = text.find("::");
      text.starts_with("K10") && end != std::string::npos) {
    token.ca_hash = text.substr(3, end - 3);
    const std::size_t colon = text.find(':', end + 2);
    if (token.ca_hash.size() != 64) throw Error("invalid token CA hash length");
    if (colon == std::string::npos) throw Error("invalid token format");
    token.user = text.substr(end + 2, colon - end - 2);
    token.password = text.substr(colon + 1);
  }
  if (token.password.size() == 23 && token.password[6] == '.')
    throw Error(
        "failed to normalize token; must be in format K10<CA-HASH>::<USERNAME>:<PASSWORD> or "
        "<PASSWORD>");
  return token;
}

Settings::Settings(const System& system)
    : config_(parse_yaml(system.read("/etc/rancher/k3s/config.yaml").value_or(""))) {
  for (const char* key : {"cluster-cidr", "service-cidr"}) {
    if (config_.contains(key) && !Cidr::parse(config_[key].text()))
      throw Error(fmt::format("invalid {} {}", key, config_[key].text()));
  }
  if (config_.contains("flannel-backend") &&
      !is_one_of(config_["flannel-backend"].text(),
                 {"none", "vxlan", "host-gw", "wireguard-native"})) {
    throw Error(fmt::format("Cannot configure unknown flannel backend '{}'",
                            config_["flannel-backend"].text()));
  }
}

std::vector<std::string> Settings::list(std::string_view key) const {
  const Value& value = config_[key];
  return split(value.is_list() ? join(value.to_strings(), ",") : value.text(), ',');
}

bool Settings::disables(const std::string& part) const { return is_one_of(part, list("disable")); }

Value Settings::critical() const {
  Value values = Value::map({{"servicelb", disables("servicelb")}});
  for (const char* key : {"cluster-cidr", "service-cidr", "cluster-dns", "cluster-domain",
                          "flannel-backend", "egress-selector-mode"}) {
    values.set(key, config_[key].text());
  }
  for (const char* key : {"disable-network-policy", "disable-cloud-controller",
                          "disable-helm-controller", "secrets-encryption", "embedded-registry"}) {
    values.set(key, config_[key].is_true());
  }
  return values;
}

kube::Kubelet Settings::kubelet() const {
  kube::Kubelet kubelet;
  for (const std::string& label : list("node-label")) {
    const std::size_t equals = std::min(label.find('='), label.size());
    const std::string key = label.substr(0, equals);
    if (is_reserved_label(key)) {
      throw Error(fmt::format(
          "unknown 'kubernetes.io' or 'k8s.io' labels specified with --node-labels: [{}]", key));
    }
    kubelet.register_labels[key] = label.substr(std::min(equals + 1, label.size()));
  }
  for (const std::string& taint : list("node-taint")) {
    const std::vector<std::string> parts = split(taint, ':');
    if (parts.size() != 2 || !is_one_of(parts[1], {"NoSchedule", "PreferNoSchedule", "NoExecute"}))
      throw Error("invalid taint spec: " + taint);
    const std::vector<std::string> pair = split(parts[0], '=');
    kubelet.register_taints.push_back({pair.at(0), pair.size() > 1 ? pair[1] : "", parts[1]});
  }
  for (const std::string& argument : list("kubelet-arg")) {
    if (argument == "cloud-provider=external") kubelet.has_external_cloud_provider = true;
    if (argument.starts_with("provider-id=")) kubelet.provider_id = argument.substr(12);
    if (argument.starts_with("max-pods="))
      kubelet.max_pods = static_cast<int>(parse_int(argument.substr(9)).value_or(0));
  }
  return kubelet;
}

kube::ClusterConfig Settings::cluster(const System& system, Time now) const {
  auto ca = read_ca(system, "server-ca");
  if (ca && ca->certificate != read_ca(system, "client-ca").value_or(pki::Identity()).certificate)
    throw Error("the lab runs k3s only with one CA as both server-ca and client-ca");
  if (!ca)
    ca = pki::create_ca({"k3s-server-ca"}, pki::KeyType::p256,
                        pki::valid_for(now, 10 * pki::one_year));
  for (const char* name : {"etcd/peer-ca", "etcd/server-ca"}) read_ca(system, name);
  const auto proxy = read_ca(system, "request-header-ca").value_or(pki::Identity());
  const auto service_key = system.read("/var/lib/rancher/k3s/server/tls/service.key");
  const auto range = [&](const char* key, const char* usual) {
    return config_.contains(key) ? config_[key].text() : usual;
  };
  return {.endpoint = "https://kubernetes.default.svc.cluster.local",
          .ca_certificate = ca->certificate,
          .ca_key = ca->key,
          .aggregator_ca_certificate = proxy.certificate,
          .aggregator_ca_key = proxy.key,
          .service_account_key =
              service_key ? Secret(*service_key) : pki::generate_key(pki::KeyType::rsa, 2048),
          .service_range = range("service-cidr", "10.43.0.0/16"),
          .pod_range = range("cluster-cidr", "10.42.0.0/16"),
          .sans = list("tls-san")};
}

std::vector<Value> Settings::packaged_objects() const {
  std::vector<Value> objects;
  for (const auto& [part, text] :
       {std::pair("coredns", coredns_text), std::pair("local-storage", local_storage_text),
        std::pair("traefik", traefik_text)}) {
    if (!disables(part)) objects.push_back(parse_yaml(text));
  }
  return objects;
}

bool is_release(const std::string& name) {
  constexpr int highest_patch = 20;
  const auto version = Version::parse(name);
  return name.starts_with('v') && version && version->patch <= highest_patch &&
         contains(version->suffix, "+k3s");
}

}  // namespace slipway::lab::k3s
