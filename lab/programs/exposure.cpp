// What answers at a load balancer: the announcing speaker, and the Service or ingress controller.

#include <algorithm>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "lab/programs/all.hpp"
#include "lab/programs/gateways.hpp"

namespace slipway::lab::programs {
namespace {

bool metallb_announces(const Pass& pass, const std::string& pool) {
  const auto covers_pool = [&](const Value& advertisement) {
    const Value& pools = advertisement["spec"]["ipAddressPools"];
    return pools.empty() || is_one_of(pool, pools.to_strings());
  };
  const auto may_speak = [&](const Value* pod) {
    const Value& node = pass.cluster.find({"v1", "Node", "", (*pod)["spec"]["nodeName"].text()});
    return kube::is_ready(*pod) &&
           (!node["metadata"]["labels"].contains(
                "node.kubernetes.io/exclude-from-external-load-balancers") ||
            Pass::settings(*pod)["ignoreExcludeLB"].is_true());
  };
  return std::ranges::any_of(pass.cluster.all("metallb.io/v1beta1", "L2Advertisement"),
                             covers_pool) &&
         std::ranges::any_of(pass.pods("metallb-speaker"), may_speak);
}

bool is_announced(const Pass& pass, const Value& service) {
  const std::string& pool = annotation_of(service, "metallb.io/ip-allocated-from-pool");
  if (!pool.empty()) return metallb_announces(pass, pool);
  const Value* cilium = pass.running("cilium");
  if (cilium == nullptr) return true;
  const auto has = [&](const char* version, const char* kind) {
    return !pass.cluster.all(version, kind).empty();
  };
  const Value settings = Pass::settings(*cilium);
  return (settings["announces"].is_true() &&
          has("cilium.io/v2alpha1", "CiliumL2AnnouncementPolicy")) ||
         (settings["bgp"].is_true() && has("cilium.io/v2", "CiliumBGPClusterConfig") &&
          has("cilium.io/v2", "CiliumBGPPeerConfig") &&
          has("cilium.io/v2", "CiliumBGPAdvertisement"));
}

/// The Secret that an Ingress asks for before it lets anyone in: nullopt if none, null if missing.
std::optional<Value> login_of(const Pass& pass, const Value& ingress, const std::string& kind) {
  const std::string home = namespace_of(ingress);
  if (kind != "traefik") {
    if (annotation_of(ingress, "nginx.ingress.kubernetes.io/auth-type") != "basic") return {};
    return pass.cluster.find(
        {"v1", "Secret", home, annotation_of(ingress, "nginx.ingress.kubernetes.io/auth-secret")});
  }
  const std::string wanted =
      annotation_of(ingress, "traefik.ingress.kubernetes.io/router.middlewares");
  if (wanted.empty()) return {};
  for (const Value& middleware : pass.cluster.all("traefik.io/v1alpha1", "Middleware")) {
    if (namespace_of(middleware) + "-" + name_of(middleware) + "@kubernetescrd" != wanted) continue;
    const Value& auth = middleware["spec"]["basicAuth"];
    if (auth.is_null()) return {};
    const Value& secret =
        pass.cluster.find({"v1", "Secret", namespace_of(middleware), auth["secret"].text()});
    return secret["data"].size() == 1 ? secret : Value();
  }
  return Value();
}

/// Gives the class's Ingresses their address, and the door their hosts.
void route_ingresses(const Pass& pass, const Value& ingress_class, const Value& front,
                     inside::Door& door) {
  const bool is_default =
      annotation_of(ingress_class, "ingressclass.kubernetes.io/is-default-class") == "true";
  door.statuses[""] = 404;
  for (const Value& ingress : pass.cluster.all("networking.k8s.io/v1", "Ingress")) {
    const std::string& wanted = ingress["spec"]["ingressClassName"].text();
    if (wanted.empty() ? !is_default : wanted != name_of(ingress_class)) continue;
    const Value address = Value::map({{"ip", front["status"]["loadBalancer"]["ingress"][0]["ip"]}});
    pass.cluster.set_status(
        ingress, Value::map({{"loadBalancer", Value::map({{"ingress", Value::list({address})}})}}));
    for (const Value& rule : ingress["spec"]["rules"].items()) {
      const Value& backend = rule["http"]["paths"][0]["backend"]["service"];
      const Value& service =
          pass.cluster.find({"v1", "Service", namespace_of(ingress), backend["name"].text()});
      const bool has_port =
          std::ranges::any_of(service["spec"]["ports"].items(), [&](const Value& port) {
            return port["port"] == backend["port"]["number"] || backend["port"].contains("name");
          });
      door.statuses[rule["host"].text()] = has_port && pass.has_backend(service) ? 200 : 503;
      if (const auto login = login_of(pass, ingress, name_of(ingress_class))) {
        door.logins[rule["host"].text()] =
            base64_decode((*login)["data"]["auth"].text()).value_or("");
      }
    }
    for (const Value& tls : ingress["spec"]["tls"].items()) {
      const Value& secret =
          pass.cluster.find({"v1", "Secret", namespace_of(ingress), tls["secretName"].text()});
      if (annotation_of(secret, "lab.slipway.dev/public") != "true") continue;
      for (const Value& host : tls["hosts"].items()) door.certified.insert(host.text());
    }
  }
}

class Exposure final : public Program {
 public:
  void run(const Pass& pass) override {
    std::vector<inside::Door> doors;
    for (const Value& service : pass.cluster.all("v1", "Service")) {
      const auto address =
          Ipv4::parse(service["status"]["loadBalancer"]["ingress"][0]["ip"].text());
      const bool is_gateway = kube::controller_of(service)["kind"] == "Gateway";
      if (!address || !(is_gateway || pass.has_backend(service))) continue;
      inside::Door door{.address = *address, .statuses = {{"", is_gateway ? 404 : 200}}};
      for (const Value& kind : pass.cluster.all("networking.k8s.io/v1", "IngressClass")) {
        if (annotation_of(kind, "lab.slipway.dev/service") ==
            namespace_of(service) + "/" + name_of(service)) {
          route_ingresses(pass, kind, service, door);
        }
      }
      if (!is_announced(pass, service)) continue;
      for (const Value& port : service["spec"]["ports"].items()) {
        door.port = static_cast<int>(port["port"].to_int().value_or(0));
        route_through_gateways(pass, service, doors.emplace_back(door));
      }
    }
    pass.outside.frontage.open(pass.context.config.name, std::move(doors));
  }
};

}  // namespace

std::unique_ptr<Program> make_exposure() { return std::make_unique<Exposure>(); }

}  // namespace slipway::lab::programs
