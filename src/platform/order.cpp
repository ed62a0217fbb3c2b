// Which component waits for which. A need must be met and may not close a cycle; a preference only
// orders components that are both there, and gives way to needs.

#include <algorithm>
#include <map>
#include <set>

#include <fmt/core.h>

#include "base/text.hpp"
#include "catalog/catalog.hpp"
#include "platform/steps.hpp"

namespace slipway::platform {
namespace {

constexpr std::string_view monitoring_group = "monitoring.coreos.com";

/// What a chart's values turn on, going by the names that charts commonly use.
void find_uses(const Value& values, std::set<std::string>& uses) {
  for (const Value::Entry& entry : values.entries()) {
    const std::string key = to_lower(entry.key);
    const Value& enabled = entry.value["enabled"];
    if (enabled.to_bool() == false) continue;
    if (key == "type" && entry.value.text() == "LoadBalancer") uses.insert("load-balancer");
    if (enabled.is_true()) {
      if (is_one_of(key, {"servicemonitor", "podmonitor", "prometheusrule"})) {
        uses.emplace(monitoring_group);
      }
      if (key == "ingress") uses.insert("ingress");
      if (is_one_of(key, {"persistence", "persistentvolume"})) uses.insert("default-storage-class");
    }
    find_uses(entry.value, uses);
  }
}

std::set<std::string> groups_used_by(const std::vector<Value>& objects) {
  std::set<std::string> groups;
  for (const Value& object : objects) {
    const std::string group = api_group_of(object);
    if (contains(group, ".") && !catalog::providers_of(group).empty()) groups.insert(group);
  }
  for (const Value& object : objects) {
    if (object["kind"].text() == "CustomResourceDefinition") {
      groups.erase(object["spec"]["group"].text());
    }
  }
  return groups;
}

std::string describe_capability(const std::string& capability) {
  const std::map<std::string, std::string> phrases = {
      {"address-pool", "a load balancer with an address pool"},
      {"default-storage-class", "a default storage class"},
      {"gateway", "a Gateway"},
      {"ingress", "an ingress controller"},
      {"load-balancer", "a load balancer"},
      {"tailnet", "the Tailscale operator"}};
  if (phrases.contains(capability)) return phrases.at(capability);
  return contains(capability, ".") ? "the API group " + capability : capability;
}

class Ordering {
 public:
  Ordering(const Cluster& cluster, std::vector<ResolvedComponent>& components, Problems& problems)
      : cluster_(cluster), components_(components), problems_(problems) {}

  void run() {
    for (ResolvedComponent& resolved : components_) add_derived_needs(resolved);
    // After the rest, so that a cycle is blamed on the `needs` that closes it.
    for (ResolvedComponent& resolved : components_) add_stated_needs(resolved);
    for (ResolvedComponent& resolved : components_) add_preferences(resolved);
    for (ResolvedComponent& resolved : components_) {
      if (resolved.entry == nullptr) follow_the_platform(resolved);
    }
    sort();
  }

 private:
  ResolvedComponent* find(const std::string& name) {
    const auto found = std::ranges::find(components_, name, &ResolvedComponent::name);
    return found == components_.end() ? nullptr : &*found;
  }

  /// The chain of dependencies from one to the other, both included; empty if there is none.
  std::vector<std::string> chain(const std::string& from, const std::string& to,
                                 std::set<std::string>& visited) {
    if (from == to) return {to};
    if (!visited.insert(from).second) return {};
    for (const std::string& next : find(from)->depends_on) {
      std::vector<std::string> rest = chain(next, to, visited);
      if (rest.empty()) continue;
      rest.insert(rest.begin(), from);
      return rest;
    }
    return {};
  }

  /// Returns the cycle that it would close instead, if any.
  std::vector<std::string> link(ResolvedComponent& from, const std::string& to) {
    std::set<std::string> visited;
    std::vector<std::string> cycle = chain(to, from.name(), visited);
    if (cycle.empty() && !is_one_of(to, from.depends_on)) from.depends_on.push_back(to);
    return cycle;
  }

  [[nodiscard]] bool would_need_hub(const ResolvedComponent& from,
                                    const ResolvedComponent& to) const {
    return cluster_.engine != fleet::Engine::none && !from.from_hub && to.from_hub;
  }

  void check_independence(const ResolvedComponent& from, const ResolvedComponent& to) {
    if (!would_need_hub(from, to) || !reported_.insert(to.name()).second) return;
    problems_.add(to.component->marks["via"],
                  fmt::format("{} needs {}, so cluster {} would stop working without its hub",
                              from.name(), to.name(), cluster_.name),
                  "remove \"via: hub\" here, or add it there too");
  }

  void need(ResolvedComponent& from, const std::string& name, Mark mark) {
    const ResolvedComponent* to = find(name);
    if (to == nullptr) return;
    check_independence(from, *to);
    if (const auto cycle = link(from, name); !cycle.empty()) {
      problems_.add(mark,
                    fmt::format("dependency cycle: {} -> {}", from.name(), join(cycle, " -> ")),
                    "remove one of these needs");
    } else if (from.bootstrap && !to->bootstrap) {
      problems_.add(mark,
                    fmt::format("{} is installed before any other component, so it cannot need {}",
                                from.name(), name),
                    "remove what makes it need that; a monitor can go in the cluster's extra/");
    }
  }

  void prefer(ResolvedComponent& from, const Component* provider) {
    if (provider == nullptr) return;
    const ResolvedComponent& to = *find(provider->name);
    if (!would_need_hub(from, to) && (!from.bootstrap || to.bootstrap)) link(from, to.name());
  }

  /// Null when something outside the catalogue provides it, or when that has been reported.
  const Component* provider_for(const ResolvedComponent& from, const std::string& capability,
                                Mark mark) {
    if (const Component* provider = find_provider(cluster_, capability)) return provider;
    const std::map<std::string, std::string> in_k3s = {{"ingress", "traefik"},
                                                       {"traefik.io", "traefik"},
                                                       {gateway_group, "traefik"},
                                                       {"load-balancer", "servicelb"},
                                                       {"default-storage-class", "local-storage"}};
    if (in_k3s.contains(capability) && k3s_ships(cluster_, in_k3s.at(capability))) return nullptr;
    // The user vouches for a component of their own, unless slipway must know its Gateway's name.
    if (capability != "gateway" &&
        std::ranges::any_of(from.component->needs, [&](const std::string& name) {
          const Component* other = cluster_.find_component(name);
          return other != nullptr && other->is_own();
        })) {
      return nullptr;
    }

    // Many charts bring that API, and the plan looks into them.
    if (capability == gateway_group &&
        std::ranges::any_of(cluster_.components,
                            [](const Component& it) { return it.chart || it.git; })) {
      return nullptr;
    }

    const bool is_storage = capability == "default-storage-class";
    // One that stays holds the place of k3s's own.
    if (is_storage && cluster_.traits().has_add_ons &&
        std::ranges::any_of(cluster_.staying,
                            [](const Component& it) { return it.settings["default"].is_true(); })) {
      return nullptr;
    }
    // Storage components that name no default are reported as that.
    if (is_storage && find_provider(cluster_, "storage-class") != nullptr &&
        std::ranges::count_if(components_, [](const ResolvedComponent& other) {
          return other.entry != nullptr && other.entry->storage;
        }) > 1) {
      return nullptr;
    }
    std::vector<std::string> names =
        catalog::providers_of(is_storage ? "storage-class" : capability);
    for (std::string& name : names) {
      const auto& keys = catalog::find(name)->provides_with_key;
      if (keys.contains(capability)) name += fmt::format("'s \"{}\"", keys.at(capability));
    }
    if (names.empty()) names.push_back(capability);
    if (reported_.insert(from.name() + " " + capability).second) {
      problems_.add(mark,
                    fmt::format("{} needs {}, which cluster {} lacks", from.name(),
                                describe_capability(capability), cluster_.name),
                    fmt::format("turn on {}{}", join(names, " or "),
                                is_storage ? ", or turn off persistence in its values" : ""));
    }
    return nullptr;
  }

  void need_capability(ResolvedComponent& from, const std::string& capability, Mark mark) {
    const Component* provider = provider_for(from, capability, mark);
    if (provider != nullptr && provider != from.component) need(from, provider->name, mark);
  }

  void add_exposure_needs(ResolvedComponent& resolved) {
    const std::map<ExposeKind, std::string> capabilities = {
        {ExposeKind::ingress, "ingress"},
        {ExposeKind::route, "gateway"},
        {ExposeKind::load_balancer, "address-pool"},
        {ExposeKind::tailscale, "tailnet"}};
    // Only its Gateway waits for the address, so the CNI may have one.
    if (resolved.definition.contains("gateway"))
      provider_for(resolved, "load-balancer", resolved.component->marks["gateway"]);
    for (const Expose& expose : resolved.component->expose) {
      const bool is_load_balancer = expose.kind == ExposeKind::load_balancer;
      const Component* provider =
          provider_for(resolved, capabilities.at(expose.kind), expose.marks.self);
      if (provider == nullptr) continue;
      // An Ingress is a late unit of its own, so the component need not wait for the controller.
      if (is_load_balancer && !resolved.bootstrap) {
        need(resolved, provider->name, expose.marks.self);
      } else {
        check_independence(resolved, *find(provider->name));
      }
    }
  }

  void add_derived_needs(ResolvedComponent& resolved) {
    const Component& component = *resolved.component;
    const Mark mark = component.marks.self;
    if (resolved.entry != nullptr && resolved.entry->only_definitions) return;
    for (const char* base : {"cni", "cloud-controller", "dns"}) {
      const Component* provider = find_provider(cluster_, base);
      if (provider == &component) break;
      if (provider != nullptr) need(resolved, provider->name, mark);
    }
    for (const SecretNeed& secret : resolved.secrets) {
      if (secret.route == SecretRoute::api) continue;
      const char* group = secret.route == SecretRoute::doppler_secret ? doppler_secrets_group
                                                                      : external_secrets_group;
      const std::string& store = find_provider(cluster_, group)->name;
      if (!is_one_of(store, resolved.stores)) resolved.stores.push_back(store);
      need(resolved, store, mark);
    }
    for (const std::string& capability : resolved.definition["needs"].to_strings()) {
      need_capability(resolved, capability, mark);
    }
    for (const std::string& group : groups_used_by(resolved.manifests)) {
      need_capability(resolved, group, component.marks["manifests"]);
    }
    std::set<std::string> uses;
    find_uses(component.values, uses);
    if (uses.contains(std::string(monitoring_group))) {
      // The user's own chart may bring the group itself.
      if (resolved.entry != nullptr || find_provider(cluster_, monitoring_group) != nullptr) {
        need_capability(resolved, std::string(monitoring_group), component.marks["values"]);
      }
    }
    add_exposure_needs(resolved);
  }

  void add_stated_needs(ResolvedComponent& resolved) {
    const Mark mark = resolved.component->marks["needs"];
    for (const std::string& name : resolved.component->needs) {
      if (cluster_.find_component(name) != nullptr) {
        need(resolved, name, mark);
        continue;
      }
      std::vector<std::string> names = mapped(components_, &ResolvedComponent::name);
      const auto match = closest_match(name, names);
      problems_.add(mark,
                    fmt::format("{} needs \"{}\", which is not on in cluster {}", resolved.name(),
                                name, cluster_.name),
                    match ? fmt::format("did you mean \"{}\"?", *match)
                          : "name it under the cluster's components");
    }
  }

  /// A wave of Argo CD waits for every Ingress, claim and load balancer in the wave before.
  void add_preferences(ResolvedComponent& resolved) {
    std::set<std::string> uses;
    find_uses(resolved.component->values, uses);
    for (const std::string& name : resolved.definition["after"].to_strings()) uses.insert(name);
    for (const std::string& capability : uses)
      prefer(resolved, find_provider(cluster_, capability));
  }

  /// What the user's chart or repository uses cannot be known, so it comes after all it might.
  void follow_the_platform(ResolvedComponent& resolved) {
    for (const ResolvedComponent& other : components_) {
      if (other.entry == nullptr || other.bootstrap) continue;
      if (!other.entry->provides.empty() || is_one_of(monitoring_group, other.entry->crd_groups)) {
        prefer(resolved, other.component);
      }
    }
  }

  void place(const std::string& name, std::vector<ResolvedComponent>& sorted) {
    if (std::ranges::find(sorted, name, &ResolvedComponent::name) != sorted.end()) return;
    ResolvedComponent& resolved = *find(name);
    std::ranges::sort(resolved.depends_on);
    for (const std::string& earlier : resolved.depends_on) place(earlier, sorted);
    sorted.push_back(resolved);
  }

  void sort() {
    std::vector<ResolvedComponent> sorted;
    for (const bool bootstrap : {true, false}) {
      for (const ResolvedComponent& resolved : components_) {
        if (resolved.bootstrap == bootstrap) place(resolved.name(), sorted);
      }
    }
    components_ = std::move(sorted);
  }

  const Cluster& cluster_;
  std::vector<ResolvedComponent>& components_;
  Problems& problems_;
  std::set<std::string> reported_;
};

}  // namespace

void order_components(const Cluster& cluster, std::vector<ResolvedComponent>& components,
                      Problems& problems) {
  Ordering(cluster, components, problems).run();
}

std::string api_group_of(const Value& object) {
  const std::string& version = object["apiVersion"].text();
  return contains(version, "/") ? version.substr(0, version.find('/')) : "";
}

}  // namespace slipway::platform
