// The Tailscale operator. In the lab, the operator's machine is on the tailnet.

#include "base/digest.hpp"
#include "base/text.hpp"
#include "lab/programs/all.hpp"

namespace slipway::lab::programs {
namespace {

/// In 100.64.0.0/10, as on a real tailnet.
Ipv4 tailnet_address(const std::string& name) {
  const std::string hash = sha256(name);
  const auto byte = [&](std::size_t index) { return static_cast<unsigned char>(hash[index]); };
  return Ipv4::parse("100.64.0.1")->plus(((byte(0) % 63) << 16) + (byte(1) << 8) + byte(2));
}

/// Starts the object's proxy, and returns whether that runs. A Service's needs privileges.
bool run_proxy(const Pass& pass, const Value& parent, const std::string& home) {
  const bool is_service = parent["kind"] == "Service";
  const Value labels =
      Value::map({{"tailscale.com/managed", "true"},
                  {"tailscale.com/parent-resource", name_of(parent)},
                  {"tailscale.com/parent-resource-ns", namespace_of(parent)},
                  {"tailscale.com/parent-resource-type", is_service ? "svc" : "ingress"}});
  Value container = Value::map({{"name", "tailscale"}, {"image", "lab.invalid/tailscale"}});
  if (is_service) container.at("securityContext").set("privileged", true);
  Value proxy = kube::new_object("apps/v1", "StatefulSet", home,
                                 "ts-" + name_of(parent).substr(0, 30) + "-" +
                                     sha256_hex(parent["metadata"]["uid"].text()).substr(0, 5));
  proxy.at("metadata")
      .set("labels", labels)
      .at("annotations")
      .set("lab.slipway.dev/parent", parent["metadata"]["uid"]);
  proxy.at("spec").at("selector").set("matchLabels", labels);
  Value& pod = proxy.at("spec").at("template");
  pod.at("metadata").set("labels", labels);
  pod.at("spec").at("containers").push(container);
  pass.cluster.ensure(proxy, "tailscale-operator");
  return pass.cluster.find(Ref::of(proxy))["status"].contains("readyReplicas");
}

class Tailscale final : public Program {
 public:
  void run(const Pass& pass) override {
    const Value* pod = pass.running("tailscale-operator");
    if (pod == nullptr) return;
    std::vector<std::string> parents;
    std::vector<inside::Door> doors;
    std::map<std::string, Ipv4> names;
    const auto join_tailnet = [&](const Value& parent, const std::string& host) {
      parents.push_back(parent["metadata"]["uid"].text());
      if (!run_proxy(pass, parent, namespace_of(*pod))) return std::string();
      std::string name = host.substr(0, host.find('.')) + "." + pass.outside.tailnet;
      names[name] = tailnet_address(name);
      return name;
    };
    for (const Value& ingress : pass.cluster.all("networking.k8s.io/v1", "Ingress")) {
      const Value& spec = ingress["spec"];
      if (spec["ingressClassName"] != "tailscale") continue;
      const std::string name = join_tailnet(ingress, spec["tls"][0]["hosts"][0].text());
      if (name.empty()) continue;
      Value status;
      status.at("loadBalancer").at("ingress").push(Value::map({{"hostname", name}}));
      pass.cluster.set_status(ingress, status);
      const Value& service = pass.cluster.find({"v1", "Service", namespace_of(ingress),
                                                spec["defaultBackend"]["service"]["name"].text()});
      doors.push_back({names[name], 443, {{"", pass.has_backend(service) ? 200 : 502}}, {name}});
    }
    for (const Value& service : pass.cluster.all("v1", "Service")) {
      if (annotation_of(service, "tailscale.com/expose") != "true") continue;
      const std::string& host = annotation_of(service, "tailscale.com/hostname");
      const std::string name = join_tailnet(
          service, host.empty() ? namespace_of(service) + "-" + name_of(service) : host);
      if (name.empty()) continue;
      pass.report(service, {"TailscaleProxyReady", "True", "ProxyCreated", "ProxyCreated"});
      for (const Value& port : service["spec"]["ports"].items()) {
        doors.push_back(
            {names[name], static_cast<int>(port["port"].to_int().value_or(0)), {{"", 200}}});
      }
    }
    for (const Value& proxy : pass.cluster.all("apps/v1", "StatefulSet")) {
      const std::string& parent = annotation_of(proxy, "lab.slipway.dev/parent");
      if (!parent.empty() && !is_one_of(parent, parents)) pass.cluster.remove(Ref::of(proxy));
    }
    const std::string source = pass.context.config.name + " tailscale";
    pass.outside.frontage.open(source, std::move(doors));
    pass.outside.frontage.publish(source, std::move(names));
  }
};

}  // namespace

std::unique_ptr<Program> make_tailscale() { return std::make_unique<Tailscale>(); }

}  // namespace slipway::lab::programs
