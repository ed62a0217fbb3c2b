// What `expose` stands for: a pinned address, and a Service.

#include <algorithm>
#include <map>
#include <set>

#include <fmt/core.h>

#include "base/text.hpp"
#include "base/value_paths.hpp"
#include "catalog/catalog.hpp"
#include "platform/steps.hpp"

namespace slipway::platform {
namespace {

/// Null if it has none of that name.
const Value& service_in(const Value& services, const Expose& expose) {
  return expose.service.empty() && !services.empty() ? services.entries().front().value
                                                     : services[expose.service];
}

std::string service_name(const Component& component, const Expose& expose) {
  if (const catalog::Entry* entry = entry_of(component))
    return service_in(entry->definition["services"], expose)["name"].text();
  return expose.service.empty() ? component.name : expose.service;
}

std::optional<ServiceTarget> catalog_target(const ResolvedComponent& resolved, const Expose& expose,
                                            Problems& problems) {
  const Value& services = resolved.definition["services"];
  if (services.empty()) {
    problems.add(expose.marks.self, fmt::format("{} has no service to expose", resolved.name()),
                 "remove \"expose\"");
    return std::nullopt;
  }
  if (expose.port) {
    problems.add(expose.marks["port"],
                 fmt::format("slipway knows the ports of {}", resolved.name()), "remove \"port\"");
  }
  const Value& service = service_in(services, expose);
  if (service.is_null()) {
    std::vector<std::string> names = mapped(services.entries(), &Value::Entry::key);
    problems.add(expose.marks["service"],
                 fmt::format("{} has no service \"{}\"", resolved.name(), expose.service),
                 "its services are: " + join(names, ", "));
    return std::nullopt;
  }

  ServiceTarget target{.expose = &expose,
                       .name = service["name"].text(),
                       .port = static_cast<int>(service["port"].as_int()),
                       .values_path = service["values"].text(),
                       .load_balancer_only = service["loadBalancerOnly"].is_true(),
                       .has_no_login = service["noLogin"].is_true()};
  const Value& stated = value_at(resolved.component->values, target.values_path);
  target.port = static_cast<int>(stated[service["portKey"].text()].to_int().value_or(target.port));
  if (target.load_balancer_only && expose.kind != ExposeKind::load_balancer) {
    problems.add(expose.marks.self,
                 fmt::format("{} can be exposed only through a load balancer", resolved.name()),
                 "write expose: {loadBalancer: auto}");
  }
  return target;
}

std::optional<ServiceTarget> own_target(const ResolvedComponent& resolved, const Expose& expose,
                                        Problems& problems) {
  const Component& component = *resolved.component;
  ServiceTarget target{.expose = &expose, .name = service_name(component, expose)};
  const bool is_load_balancer = expose.kind == ExposeKind::load_balancer;
  if (component.manifests) {
    const auto service = std::ranges::find_if(resolved.manifests, [&](const Value& object) {
      const std::string& stated = object["metadata"]["namespace"].text();
      return object["kind"].text() == "Service" &&
             object["metadata"]["name"].text() == target.name &&
             (stated.empty() || stated == component.namespace_name);
    });
    if (service == resolved.manifests.end()) {
      problems.add(
          expose.marks["service"],
          fmt::format("{} holds no Service \"{}\" in the namespace {}",
                      component.manifests->written, target.name, component.namespace_name),
          "name one of its Services with \"service\", or state the component's \"namespace\"");
      return std::nullopt;
    }
    target.port = static_cast<int>((*service)["spec"]["ports"][0]["port"].to_int().value_or(0));
  } else if (component.chart) {
    // The layout that `helm create` gives, which most charts keep.
    target.values_path = "service";
    const Value& stated = component.values["service"];
    const auto port = stated[stated.contains("port") ? "port" : "externalPort"].to_int();
    if (expose.service.empty() || is_load_balancer)
      target.port = static_cast<int>(port.value_or(0));
    if (target.port == 0 && !expose.port && !expose.srv.empty()) {
      problems.add(expose.marks["srv"],
                   fmt::format("the SRV record needs the port of {}", component.name),
                   "state it in the chart's values, as service.port");
    }
  } else if (is_load_balancer) {
    problems.add(
        expose.marks.self,
        fmt::format("slipway cannot change a Service that {} takes from git", component.name),
        "make it a LoadBalancer in that repository, or expose it through an ingress");
  }
  target.port = expose.port.value_or(target.port);
  if (target.port == 0 && expose.kind == ExposeKind::route) {
    problems.add(expose.marks["route"],
                 fmt::format("an HTTPRoute needs the number of the port of {}", target.name),
                 "add it beside route, as in port: 80");
  }
  return target;
}

}  // namespace

Value address_facts(const Cluster& cluster) {
  std::set<Ipv4> pins;
  Value holders = Value::list();
  for (const Component& component : cluster.components) {
    for (const Expose& expose : component.expose) {
      if (!expose.address) continue;
      pins.insert(*expose.address);
      holders.push(Value::map({{"address", expose.address->str()},
                               {"namespace", component.namespace_name},
                               {"service", service_name(component, expose)}}));
    }
  }
  Value pinned = Value::list();
  for (const Ipv4 pin : pins) pinned.push(pin.str() + "/32");

  // MetalLB refuses pools that overlap, so the pins are cut out.
  Value free = Value::list();
  Value blocks = Value::list();
  const auto add = [&](Ipv4 first, Ipv4 last) {
    free.push(first.str() + "-" + last.str());
    blocks.push(Value::map({{"start", first.str()}, {"stop", last.str()}}));
  };
  for (const IpRange& range : cluster.network.load_balancers) {
    Ipv4 next = range.first;
    for (const Ipv4 pin : pins) {
      if (!range.contains(pin)) continue;
      if (next < pin) add(next, pin.plus(-1));
      next = pin.plus(1);
    }
    if (!pins.contains(range.last)) add(next, range.last);
  }
  return Value::map(
      {{"free", free}, {"freeBlocks", blocks}, {"pinned", pinned}, {"pins", holders}});
}

std::vector<ServiceTarget> service_targets(const Cluster& cluster,
                                           const ResolvedComponent& resolved, Problems& problems) {
  std::vector<ServiceTarget> targets;
  std::map<std::string, std::string> balanced;
  for (const Expose& expose : resolved.component->expose) {
    std::optional<ServiceTarget> target = resolved.entry != nullptr
                                              ? catalog_target(resolved, expose, problems)
                                              : own_target(resolved, expose, problems);
    if (!target) continue;
    if (target->has_no_login &&
        (expose.kind == ExposeKind::load_balancer || expose.kind == ExposeKind::route ||
         (target->needs_login() && ingress_class(cluster).empty()))) {
      problems.add(
          expose.marks.self,
          fmt::format("{} has no login, so anyone who reaches it could change or delete things",
                      target->name),
          "expose it by tailscale, or by ingress through traefik or ingress-nginx, where "
          "slipway adds a password");
    }
    const std::string& place = target->values_path.empty() ? target->name : target->values_path;
    // The loader has refused two with the same "service".
    const auto [first, added] = expose.kind == ExposeKind::load_balancer
                                    ? balanced.emplace(place, expose.service)
                                    : std::pair(balanced.end(), true);
    if (!added && first->second != expose.service) {
      problems.add(expose.marks.self,
                   fmt::format("{} gives one Service two load balancers", resolved.name()),
                   "keep one of them");
    }
    targets.push_back(std::move(*target));
  }
  return targets;
}

}  // namespace slipway::platform
