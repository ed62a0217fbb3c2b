#include "gitops/platform.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "base/text.hpp"
#include "catalog/catalog.hpp"
#include "fleet/component_resolve.hpp"
#include "fleet/staying.hpp"
#include "gitops/cluster_api.hpp"
#include "gitops/engines.hpp"
#include "gitops/objects.hpp"
#include "gitops/units.hpp"

namespace slipway::gitops {
namespace {

std::vector<Value> hub_account_objects() {
  const std::string rbac = "rbac.authorization.k8s.io";
  Value binding = make_object(rbac + "/v1", "ClusterRoleBinding", hub_account);
  binding.at("roleRef")
      .set("apiGroup", rbac)
      .set("kind", "ClusterRole")
      .set("name", "cluster-admin");
  binding.at("subjects")
      .push(Value::map(
          {{"kind", "ServiceAccount"}, {"name", hub_account}, {"namespace", "kube-system"}}));

  // The token of such a Secret does not expire.
  Value token = make_object("v1", "Secret", hub_account, "kube-system");
  token.at("metadata").at("annotations").set("kubernetes.io/service-account.name", hub_account);
  token.set("type", "kubernetes.io/service-account-token");
  return {make_object("v1", "ServiceAccount", hub_account, "kube-system"), binding, token};
}

Registration registration_of(const Root& root, const fleet::Cluster& hub) {
  Registration registration{.spoke_objects = hub_account_objects(),
                            .token_namespace = "kube-system",
                            .token_secret = hub_account,
                            .hub_secret = dialect_of(hub.engine).spoke_secret(root)};
  if (reads_openbao(root.fleet, hub)) {
    registration.hub_secret.route = SecretRoute::external_secret;
    registration.hub_secret.store_path =
        fmt::format("{}/spokes/{}", openbao_prefix(root.fleet, hub.name), root.cluster.name);
  }
  return registration;
}

Handover handover_to(const fleet::Cluster& host, const fleet::Fleet& fleet,
                     const fleet::Cluster& cluster, std::vector<Unit> units) {
  const bool is_own = host.name == cluster.name;
  const std::string folder = is_own ? "root" : "hub";
  const EngineDialect& dialect = dialect_of(host.engine);
  Handover handover{.deliverer = is_own ? Deliverer::engine : Deliverer::hub,
                    .engine = host.engine,
                    .host = host.name,
                    .namespace_name = dialect.namespace_name(),
                    .root = engine_object_name(cluster.name, folder),
                    .path = repository_path(fleet, generated_folder(cluster.name, folder)),
                    .revision = cluster.revision};
  const Root root{fleet, cluster, handover};
  std::erase_if(units, [&](const Unit& unit) { return unit.deliverer != handover.deliverer; });
  handover.secrets = dialect.credentials(root, units);
  handover.objects = dialect.root_objects(root);
  if (!is_own) handover.registration = registration_of(root, host);
  return handover;
}

OpenBaoAccess openbao_access(const fleet::Fleet& fleet, const Platform& platform) {
  std::set<std::string> paths = {openbao_prefix(fleet, platform.cluster) + "/*"};
  for (const Unit& unit : platform.units) {
    for (const SecretNeed& need : unit.secrets) {
      if (need.route != SecretRoute::external_secret || !need.store_path.empty()) continue;
      for (const SecretKey& key : need.keys) {
        const fleet::SecretRef& ref = key.ingredients.front().ref;
        if (ref.source == fleet::SecretSource::openbao) paths.insert(ref.name);
      }
    }
  }
  Value adjustment = make_object("external-secrets.io/v1", "ClusterSecretStore", "openbao");
  adjustment.at("spec").at("provider").at("vault").set("version", "v1");
  return {.read_paths = {paths.begin(), paths.end()}, .kv1_adjustment = adjustment};
}

void add_role(Platform& platform, const fleet::ResolvedComponent& resolved) {
  if (const Value& privileges = resolved.definition["proxmoxRole"]; !privileges.empty()) {
    platform.proxmox_roles.push_back({resolved.name(), privileges.to_strings(),
                                      resolved.definition["proxmoxStorages"].to_strings()});
  }
}

/// Resolved among the file's own components, since those decide how its secrets travel.
void add_staying(Platform& platform, const fleet::Fleet& fleet, const fleet::Cluster& cluster) {
  fleet::Cluster running = cluster;
  running.components = running_components(cluster);
  const std::vector<fleet::ResolvedComponent> components = resolved_unchecked(fleet, running);
  for (const fleet::ResolvedComponent& resolved : components) {
    if (cluster.find_component(resolved.name()) == nullptr) add_role(platform, resolved);
  }
  platform.staying = units_of(fleet, running, components);
  std::erase_if(platform.staying, [&](const Unit& unit) {
    return !unit.keep || cluster.find_component(unit.component) != nullptr;
  });
}

}  // namespace

const Unit* Platform::find_unit(std::string_view name) const {
  const auto found = std::ranges::find(units, name, &Unit::name);
  return found == units.end() ? nullptr : &*found;
}

const Handover* Platform::find_handover(Deliverer deliverer) const {
  const auto found = std::ranges::find(handovers, deliverer, &Handover::deliverer);
  return found == handovers.end() ? nullptr : &*found;
}

Platform platform_of(const fleet::Fleet& fleet, const fleet::Cluster& cluster) {
  const std::vector<fleet::ResolvedComponent> components = resolved_components(fleet, cluster);
  Platform platform{.cluster = cluster.name, .units = units_of(fleet, cluster, components)};
  add_cluster_api_units(fleet, cluster, platform.units);
  if (cluster.engine != fleet::Engine::none) {
    platform.handovers.push_back(handover_to(cluster, fleet, cluster, platform.units));
  }
  // Even with nothing to deliver, so that the last component to leave is pruned.
  if (const fleet::Cluster* hub = fleet.find_cluster(cluster.hub);
      hub && hub->name != cluster.name) {
    platform.handovers.push_back(handover_to(*hub, fleet, cluster, platform.units));
  }
  if (reads_openbao(fleet, cluster)) platform.openbao = openbao_access(fleet, platform);

  for (const fleet::ResolvedComponent& resolved : components) {
    add_role(platform, resolved);
    if (resolved.component->to) platform.buckets.push_back(*resolved.component->to);
    for (const Value& check : resolved.definition["checks"].items()) {
      if (check.contains("warning")) platform.warnings.push_back(check["warning"].text());
    }
  }
  if (!cluster.staying.empty()) add_staying(platform, fleet, cluster);
  return platform;
}

}  // namespace slipway::gitops
