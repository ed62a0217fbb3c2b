// The Gateway API, as Cilium and Traefik serve it. A pod's `settings` name its controller in
// `gateways`, and may give a `service` for all Gateways, with its `ports` by the listeners'.

#include "lab/programs/gateways.hpp"

#include <algorithm>

namespace slipway::lab::programs {
namespace {

struct Front {
  Ref service;
  Value ports;
};

/// nullopt while no controller serves the Gateway's class.
std::optional<Front> front_of(const Pass& pass, const Value& gateway) {
  const Value& kind = pass.cluster.find(
      {gateway_version, "GatewayClass", "", gateway["spec"]["gatewayClassName"].text()});
  for (const char* program : {"cilium-operator", "traefik"}) {
    const Value* pod = pass.running(program);
    const Value settings = pod != nullptr ? Pass::settings(*pod) : Value();
    if (kind.is_null() || settings["gateways"] != kind["spec"]["controllerName"]) continue;
    if (settings.contains("service"))
      return Front{{"v1", "Service", namespace_of(*pod), settings["service"].text()},
                   settings["ports"]};
    return Front{{"v1", "Service", namespace_of(gateway), "cilium-gateway-" + name_of(gateway)},
                 {}};
  }
  return std::nullopt;
}

/// The listener that takes the route, or null.
const Value* listener_of(const Value& gateway, const Value& route) {
  const Value& section = route["spec"]["parentRefs"][0]["sectionName"];
  for (const Value& listener : gateway["spec"]["listeners"].items()) {
    const bool is_allowed = listener["allowedRoutes"]["namespaces"]["from"] == "All" ||
                            namespace_of(route) == namespace_of(gateway);
    if (is_allowed && (section.is_null() || section == listener["name"])) return &listener;
  }
  return nullptr;
}

/// Null if it is missing or lacks the port.
const Value* backend_of(const Pass& pass, const Value& route) {
  const Value& named = route["spec"]["rules"][0]["backendRefs"][0];
  const Value& service =
      pass.cluster.find({"v1", "Service", namespace_of(route), named["name"].text()});
  const auto is_named = [&](const Value& port) { return port["port"] == named["port"]; };
  return std::ranges::any_of(service["spec"]["ports"].items(), is_named) ? &service : nullptr;
}

bool redirects(const Value& route) {
  return route["spec"]["rules"][0]["filters"][0].contains("requestRedirect");
}

void make_service(const Pass& pass, const Value& gateway, const Ref& ref) {
  Value service = kube::new_object(ref.api_version, ref.kind, ref.ns, ref.name);
  Value& spec = service.at("spec").set("type", "LoadBalancer");
  for (const Value& listener : gateway["spec"]["listeners"].items()) {
    const Value port = Value::map({{"name", "port-" + listener["port"].text()},
                                   {"port", listener["port"]},
                                   {"protocol", "TCP"}});
    if (std::ranges::count(spec["ports"].items(), port) == 0) spec.at("ports").push(port);
  }
  kube::set_owner(service, gateway);
  pass.cluster.ensure(service, "cilium-operator");
}

void report_route(const Pass& pass, const Value& route) {
  const Value& gateway = gateway_of(pass, route);
  if (!front_of(pass, gateway)) return;
  Value parent = route["status"]["parents"][0];
  kube::set_condition(parent, {"Accepted", kube::truth(listener_of(gateway, route) != nullptr)},
                      pass.now());
  kube::set_condition(
      parent, {"ResolvedRefs", kube::truth(redirects(route) || backend_of(pass, route) != nullptr)},
      pass.now());
  pass.cluster.set_status(route, Value::map({{"parents", Value::list({parent})}}));
}

class Gateways final : public Program {
 public:
  void run(const Pass& pass) override {
    if (pass.running("cilium-operator") == nullptr && pass.running("traefik") == nullptr) return;
    for (const Value& gateway : pass.cluster.all(gateway_version, "Gateway")) {
      const auto front = front_of(pass, gateway);
      if (!front) continue;
      if (front->ports.is_null()) make_service(pass, gateway, front->service);
      const Value& address =
          pass.cluster.find(front->service)["status"]["loadBalancer"]["ingress"][0]["ip"];
      Value status = gateway["status"];
      if (!address.is_null())
        status.set("addresses", Value::list({Value::map({{"value", address}})}));
      kube::set_condition(status, {"Programmed", kube::truth(!address.is_null())}, pass.now());
      pass.cluster.set_status(gateway, status);
    }
    for (const Value& route : pass.cluster.all(gateway_version, "HTTPRoute"))
      report_route(pass, route);
  }
};

}  // namespace

const Value& gateway_of(const Pass& pass, const Value& route) {
  const Value& parent = route["spec"]["parentRefs"][0];
  return pass.cluster.find(
      {gateway_version, "Gateway",
       parent.contains("namespace") ? parent["namespace"].text() : namespace_of(route),
       parent["name"].text()});
}

void route_through_gateways(const Pass& pass, const Value& service, inside::Door& door) {
  for (const Value& route : pass.cluster.all(gateway_version, "HTTPRoute")) {
    const Value& gateway = gateway_of(pass, route);
    const auto front = front_of(pass, gateway);
    const Value* listener = listener_of(gateway, route);
    if (!front || front->service != Ref::of(service) || listener == nullptr) continue;
    const Value& port = (*listener)["port"];
    if ((front->ports.is_null() ? port : front->ports[port.text()]).to_int() != door.port) continue;
    const Value* backend = backend_of(pass, route);
    const Value& secret =
        pass.cluster.find({"v1", "Secret", namespace_of(gateway),
                           (*listener)["tls"]["certificateRefs"][0]["name"].text()});
    for (const std::string& host : route["spec"]["hostnames"].to_strings()) {
      door.statuses[host] = backend != nullptr && pass.has_backend(*backend) ? 200 : 503;
      if (redirects(route)) door.statuses[host] = 301;
      if (annotation_of(secret, "lab.slipway.dev/public") == "true") door.certified.insert(host);
    }
  }
}

std::unique_ptr<Program> make_gateways() { return std::make_unique<Gateways>(); }

}  // namespace slipway::lab::programs
