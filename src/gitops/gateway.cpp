#include "gitops/gateway.hpp"

#include "base/text.hpp"
#include "gitops/objects.hpp"

namespace slipway::gitops {
namespace {

constexpr const char* gateway_version = "gateway.networking.k8s.io/v1";
constexpr const char* gateway_name = "gateway";
constexpr const char* plain_listener = "http";

Value listener(const std::string& name, const char* protocol, const Value& port) {
  Value made = Value::map({{"name", name}, {"protocol", protocol}, {"port", port}});
  made.at("allowedRoutes").at("namespaces").set("from", "All");
  return made;
}

}  // namespace

std::string name_for_host(const std::string& host) { return replace_all(host, "*", "wildcard"); }

Probe certificate_probe(const std::string& namespace_name, const std::string& host) {
  return {Probe::Test::condition, "cert-manager.io/v1",         "Certificate",
          namespace_name,         name_for_host(host) + "-tls", "Ready"};
}

bool is_trusted(const fleet::Component* issuer) {
  return issuer != nullptr && !issuer->settings["acme"]["staging"].is_true();
}

void add_gateway(Unit& unit, const fleet::Cluster& cluster, const Value& definition,
                 const std::vector<platform::ResolvedComponent>& components) {
  Value gateway = make_object(gateway_version, "Gateway", gateway_name, unit.namespace_name);
  Value listeners = Value::list({listener(plain_listener, "HTTP", definition["httpPort"])});
  const bool has_issuer = platform::find_issuer(cluster) != nullptr;
  for (const platform::ResolvedComponent& resolved : components) {
    for (const fleet::Expose& expose : resolved.component->expose) {
      if (!has_issuer || expose.kind != fleet::ExposeKind::route) continue;
      const std::string name = name_for_host(expose.host);
      Value secure = listener(name, "HTTPS", definition["httpsPort"]).set("hostname", expose.host);
      secure.at("tls")
          .set("mode", "Terminate")
          .at("certificateRefs")
          .push(Value::map({{"name", name + "-tls"}}));
      listeners.push(std::move(secure));
      gateway.at("metadata").at("annotations").set(issuer_key, issuer_name);
    }
  }
  gateway.at("spec").set("gatewayClassName", definition["class"]).set("listeners", listeners);
  unit.objects.push_back(std::move(gateway));
  unit.ready.push_back({Probe::Test::condition, gateway_version, "Gateway", unit.namespace_name,
                        gateway_name, "Programmed"});
}

void add_route(Unit& unit, const fleet::Cluster& cluster, const platform::ServiceTarget& target) {
  const std::string& host = target.expose->host;
  const std::string& gateway_home = platform::find_provider(cluster, "gateway")->namespace_name;
  const auto add = [&](const std::string& name, const std::string& section, const Value& rule) {
    const Value parent =
        Value::map({{"name", gateway_name}, {"namespace", gateway_home}, {"sectionName", section}});
    Value route = make_object(gateway_version, "HTTPRoute", name, unit.namespace_name);
    route.at("spec")
        .set("parentRefs", Value::list({parent}))
        .set("hostnames", Value::list({host}))
        .set("rules", Value::list({rule}));
    unit.objects.push_back(std::move(route));
  };
  const fleet::Component* issuer = platform::find_issuer(cluster);
  const std::string name = name_for_host(host);
  const Value backend = Value::map({{"name", target.name}, {"port", target.port}});
  add(name, issuer != nullptr ? name : plain_listener,
      Value::map({{"backendRefs", Value::list({backend})}}));
  if (issuer != nullptr) {
    Value redirect = Value::map({{"type", "RequestRedirect"}});
    redirect.at("requestRedirect").set("scheme", "https").set("statusCode", 301);
    add(name + "-redirect", plain_listener, Value::map({{"filters", Value::list({redirect})}}));
    unit.ready.push_back(certificate_probe(gateway_home, host));
  }
  unit.exposures.push_back({.kind = fleet::ExposeKind::route,
                            .service = target.name,
                            .port = issuer != nullptr ? 443 : 80,
                            .host = host,
                            .trusted = is_trusted(issuer)});
}

}  // namespace slipway::gitops
