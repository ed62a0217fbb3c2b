#include "gitops/units.hpp"

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "catalog/catalog.hpp"
#include "catalog/pattern.hpp"
#include "gitops/gateway.hpp"
#include "gitops/objects.hpp"
#include "gitops/workloads.hpp"

namespace slipway::gitops {
namespace {

using fleet::ExposeKind;
using platform::ResolvedComponent;
using platform::ServiceTarget;

constexpr const char* pod_security_key = "pod-security.kubernetes.io/enforce";

/// The more permissive, since a namespace must admit the pods of all who share it.
std::string looser(const std::string& one, const std::string& other) {
  const std::vector<std::string> levels = {"", "restricted", "baseline", "privileged"};
  return std::ranges::find(levels, one) < std::ranges::find(levels, other) ? other : one;
}

Value backend_of(const ServiceTarget& target) {
  const Value port =
      target.port == 0 ? Value::map({{"name", "http"}}) : Value::map({{"number", target.port}});
  return Value::map({{"service", Value::map({{"name", target.name}, {"port", port}})}});
}

/// Each controller turns a request away while the Secret, or one of its objects, is missing.
void require_login(Unit& unit, Value& ingress) {
  const std::vector<catalog::Entry>& all = catalog::entries();
  // A controller of the user's own has no class here. Several read nginx's annotations.
  const std::string& stated = ingress["spec"]["ingressClassName"].text();
  const auto controller =
      std::ranges::find(all, stated.empty() ? "nginx" : stated, &catalog::Entry::ingress_class);
  const Value login = catalog::expand(
      controller->ingress_login, Value::map({{"secret", platform::login_secret(unit.component)},
                                             {"namespace", unit.namespace_name}}));
  catalog::merge_into(ingress.at("metadata").at("annotations"), login["annotations"]);
  for (const Value& object : login["objects"].items()) {
    if (std::ranges::count(unit.objects, object) == 0) unit.objects.push_back(object);
  }
}

class UnitBuilder {
 public:
  UnitBuilder(const fleet::Fleet& fleet, const fleet::Cluster& cluster)
      : fleet_(fleet), cluster_(cluster) {}

  std::vector<Unit> build(const std::vector<ResolvedComponent>& components) {
    for (const ResolvedComponent& resolved : components) add_core(resolved);
    // These wait for components that may come later than their own.
    for (const ResolvedComponent& resolved : components) {
      add_ways_in(resolved, components);
      add_monitors(resolved);
    }
    share_namespaces(components);
    std::ranges::stable_partition(units_, &Unit::bootstrap);
    return std::move(units_);
  }

 private:
  void add(Unit unit, const std::vector<std::string>& components) {
    for (const std::string& component : components) {
      const auto last = last_of_.find(component);
      if (last == last_of_.end()) continue;
      // What slipway installs first cannot wait for the settings that an engine applies later.
      unit.depends_on.push_back(unit.bootstrap && units_[last->second].part == Part::config
                                    ? component
                                    : units_[last->second].name);
    }
    std::ranges::sort(unit.depends_on);
    if (unit.part != Part::expose && unit.part != Part::monitors) {
      last_of_[unit.component] = units_.size();
    }
    units_.push_back(std::move(unit));
  }

  void add_store_secrets(const ResolvedComponent& resolved) {
    Unit unit = blank_unit(cluster_, resolved, Part::secrets);
    for (const SecretNeed& need : resolved.secrets) {
      if (need.route == SecretRoute::api) continue;
      unit.objects.push_back(store_object(fleet_, need));
      unit.ready.push_back({Probe::Test::exists, "v1", "Secret", need.namespace_name, need.name});
    }
    if (!unit.objects.empty()) add(std::move(unit), resolved.stores);
  }

  void add_core(const ResolvedComponent& resolved) {
    const std::size_t first = units_.size();
    add_store_secrets(resolved);
    std::vector<std::string> earlier = resolved.depends_on;
    earlier.push_back(resolved.name());
    for (Unit& unit : workload_units(fleet_, cluster_, resolved)) {
      add(std::move(unit), earlier);
      earlier = {resolved.name()};
    }
    if (const Value& objects = resolved.definition["config"]; !objects.empty()) {
      Unit unit = blank_unit(cluster_, resolved, Part::config);
      unit.objects = objects.items();
      unit.ready = probes_from(resolved.definition["configReady"], unit.namespace_name);
      add(std::move(unit), earlier);
    }
    units_[first].secrets = resolved.secrets;
    units_[first].adjustments = adjustments_of(resolved);
  }

  [[nodiscard]] std::vector<Value> adjustments_of(const ResolvedComponent& resolved) const {
    std::vector<Value> adjustments = resolved.definition["adjustments"].items();
    if (cluster_.traits().has_node_api) return adjustments;
    const Value by_node = platform::node_annotations(fleet_, cluster_, *resolved.component);
    for (const Value::Entry& node : by_node.entries()) {
      adjustments.push_back(make_object("v1", "Node", node.key));
      adjustments.back().at("metadata").set("annotations", node.value);
    }
    return adjustments;
  }

  /// Makes the unit wait for the provider, unless that would tie the cluster to its hub.
  void wait_for(const fleet::Component* provider, const Unit& unit,
                std::vector<std::string>& earlier) const {
    if (provider == nullptr || is_one_of(provider->name, earlier)) return;
    const Deliverer theirs = units_[last_of_.at(provider->name)].deliverer;
    if (theirs != Deliverer::hub || unit.deliverer == Deliverer::hub) {
      earlier.push_back(provider->name);
    }
  }

  void add_ingress(Unit& unit, const ServiceTarget& target, std::vector<std::string>& earlier) {
    const std::string& host = target.expose->host;
    const std::string name = name_for_host(host);
    const fleet::Component* issuer = platform::find_issuer(cluster_);

    Value ingress = make_object("networking.k8s.io/v1", "Ingress", name, unit.namespace_name);
    Value tls = Value::map({{"hosts", Value::list({host})}});
    if (issuer != nullptr) {
      ingress.at("metadata").at("annotations").set(issuer_key, issuer_name);
      tls.set("secretName", name + "-tls");
      unit.ready.push_back(certificate_probe(unit.namespace_name, host));
    }
    Value rule = Value::map({{"host", host}});
    rule.at("http").at("paths").push(
        Value::map({{"path", "/"}, {"pathType", "Prefix"}, {"backend", backend_of(target)}}));
    Value& spec = ingress.at("spec");
    if (const std::string kind = platform::ingress_class(cluster_); !kind.empty()) {
      spec.set("ingressClassName", kind);
    }
    spec.set("tls", Value::list({tls})).set("rules", Value::list({rule}));
    if (target.needs_login()) require_login(unit, ingress);

    unit.objects.push_back(std::move(ingress));
    unit.exposures.push_back({.kind = ExposeKind::ingress,
                              .service = target.name,
                              .port = 443,
                              .host = host,
                              .trusted = is_trusted(issuer)});
    wait_for(platform::find_provider(cluster_, "ingress"), unit, earlier);
    wait_for(issuer, unit, earlier);
  }

  void add_to_tailnet(Unit& unit, const ServiceTarget& target, std::vector<std::string>& earlier) {
    const std::string& name = target.expose->host;
    Value ingress =
        make_object("networking.k8s.io/v1", "Ingress", "tailscale-" + name, unit.namespace_name);
    ingress.at("spec")
        .set("ingressClassName", "tailscale")
        .set("tls", Value::list({Value::map({{"hosts", Value::list({name})}})}))
        .set("defaultBackend", backend_of(target));
    unit.objects.push_back(std::move(ingress));

    const fleet::Component* provider = platform::find_provider(cluster_, "tailnet");
    const std::string tailnet = provider == nullptr ? "" : provider->settings["tailnet"].text();
    unit.exposures.push_back({.kind = ExposeKind::tailscale,
                              .service = target.name,
                              .port = 443,
                              .host = tailnet.empty() ? name : name + "." + tailnet,
                              .trusted = !tailnet.empty()});
    wait_for(provider, unit, earlier);
  }

  void add_ways_in(const ResolvedComponent& resolved, const std::vector<ResolvedComponent>& all) {
    Unit unit = blank_unit(cluster_, resolved, Part::expose);
    std::vector<std::string> earlier = {resolved.name()};
    for (const ServiceTarget& target : resolved.targets) {
      if (target.expose->kind == ExposeKind::ingress) add_ingress(unit, target, earlier);
      if (target.expose->kind == ExposeKind::tailscale) add_to_tailnet(unit, target, earlier);
      if (target.expose->kind != ExposeKind::route) continue;
      add_route(unit, cluster_, target);
      wait_for(platform::find_provider(cluster_, "gateway"), unit, earlier);
      wait_for(platform::find_issuer(cluster_), unit, earlier);
    }
    if (resolved.definition.contains("gateway")) {
      add_gateway(unit, cluster_, resolved.definition["gateway"], all);
      wait_for(platform::find_provider(cluster_, "load-balancer"), unit, earlier);
      wait_for(platform::find_issuer(cluster_), unit, earlier);
    }
    for (const Value& object : unit.objects) {
      unit.ready.push_back({Probe::Test::exists, object["apiVersion"].text(), object["kind"].text(),
                            unit.namespace_name, object["metadata"]["name"].text()});
    }
    if (!unit.objects.empty()) add(std::move(unit), earlier);
  }

  void add_monitors(const ResolvedComponent& resolved) {
    const fleet::Component* stack = platform::find_provider(cluster_, "monitoring.coreos.com");
    if (stack == nullptr || resolved.definition["monitors"].empty()) return;
    Unit unit = blank_unit(cluster_, resolved, Part::monitors);
    if (units_[last_of_.at(stack->name)].deliverer == Deliverer::hub) {
      unit.deliverer = Deliverer::hub;
    }
    unit.objects = resolved.definition["monitors"].items();
    add(std::move(unit), {resolved.name(), stack->name});
  }

  /// Gives every unit its namespaces, each the same for all who use it.
  void share_namespaces(const std::vector<ResolvedComponent>& components) {
    std::map<std::string, Namespace> shared;
    std::map<std::string, std::string> homes;
    for (const Unit& unit : units_) {
      for (const Namespace& stated : unit.namespaces) {
        Namespace& space = shared[stated.name];
        space.labels.insert(stated.labels.begin(), stated.labels.end());
        space.annotations.insert(stated.annotations.begin(), stated.annotations.end());
      }
    }
    for (const ResolvedComponent& resolved : components) {
      const fleet::Component& component = *resolved.component;
      homes[component.name] = component.namespace_name;
      Namespace& space = shared[component.namespace_name];
      space.in_chart |= resolved.definition["charts"][0].contains("releaseNamespace");
      if (component.pod_security.empty()) continue;
      std::string& level = space.labels[pod_security_key];
      level = looser(level, component.pod_security);
    }

    for (Unit& unit : units_) {
      std::vector<std::string> names = {homes.at(unit.component)};
      for (const Namespace& stated : unit.namespaces) {
        if (!is_one_of(stated.name, names)) names.push_back(stated.name);
      }
      unit.namespaces.clear();
      for (const std::string& name : names) {
        if (name == "kube-system" || name == "default") continue;
        unit.namespaces.push_back(shared.at(name));
        unit.namespaces.back().name = name;
      }
    }
  }

  const fleet::Fleet& fleet_;
  const fleet::Cluster& cluster_;
  std::vector<Unit> units_;
  /// For each component, the unit whose readiness means that others may use it.
  std::map<std::string, std::size_t> last_of_;
};

}  // namespace

std::vector<Unit> units_of(const fleet::Fleet& fleet, const fleet::Cluster& cluster,
                           const std::vector<ResolvedComponent>& components) {
  return UnitBuilder(fleet, cluster).build(components);
}

std::string to_string(Deliverer deliverer) {
  if (deliverer == Deliverer::slipway) return "slipway";
  return deliverer == Deliverer::engine ? "engine" : "hub";
}

}  // namespace slipway::gitops
