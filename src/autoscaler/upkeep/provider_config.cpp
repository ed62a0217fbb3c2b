#include "autoscaler/upkeep/provider_config.hpp"

#include "autoscaler/upkeep/generation.hpp"
#include "base/encoding.hpp"
#include "base/yaml.hpp"
#include "fleet/on_demand_pool.hpp"
#include "fleet/scaling.hpp"
#include "fleet/versions.hpp"
#include "gitops/objects.hpp"
#include "nodeconfig/talos/credentials.hpp"
#include "nodeconfig/talos/machine_config.hpp"
#include "nodeconfig/talos/schematic.hpp"
#include "resources/k3s/first_boot.hpp"
#include "resources/kube/objects.hpp"
#include "resources/templates/source.hpp"

namespace slipway::autoscaler {
namespace {

/// cluster-autoscaler reads its certificate once, and nothing would be there to renew it.
constexpr Duration certificate_lifetime = 100 * pki::one_year;
/// Where the catalogue's entry mounts cluster-autoscaler's Secret.
constexpr const char* client_folder = "/etc/slipway/";

Value identity_value(const pki::Identity& identity) {
  return Value::map({{"certificate", identity.certificate}, {"key", identity.key.reveal()}});
}

pki::Identity identity_from(const Value& value) {
  return {value["certificate"].as_text(), Secret(value["key"].as_text())};
}

/// Names what the pool's nodes boot from.
std::string system_of(const fleet::Fleet& fleet, const fleet::Cluster& cluster,
                      const fleet::Pool& pool) {
  if (cluster.distribution == fleet::Distribution::talos)
    return nodeconfig::talos_image(fleet, cluster, pool.talos).installer();
  const auto& image = cluster.cloud_init.image;
  return image ? image->sha256 : templates::reference_of(cluster);
}

}  // namespace

ProviderConfig::ProviderConfig(const fleet::Fleet& fleet, const fleet::Cluster& spec,
                               node::Cluster& cluster, Allotment offered,
                               std::function<std::optional<Secret>()> token,
                               std::vector<std::string> ssh_keys)
    : fleet_(fleet),
      spec_(spec),
      cluster_(cluster),
      offered_(std::move(offered)),
      token_(std::move(token)),
      ssh_keys_(std::move(ssh_keys)) {
  make_keys();
  if (!uses_seeds(spec_)) return;
  cluster_.state().edit(
      [&](Value& data) { data.at(state_key).set("seedStorage", fleet_.proxmox.image_storage); });
}

/// The CA is for this one connection, so that nothing else in the cluster can pass for either end.
void ProviderConfig::make_keys() {
  const std::string address = fleet::provider_address(*spec_.autoscaler);
  const std::string host = address.substr(0, address.rfind(':'));
  Value keys = cluster_.state().get({state_key, "keys"});
  if (keys["host"].text() == host) return;
  const pki::Validity validity =
      pki::valid_for(cluster_.outside().clock.now(), certificate_lifetime);
  if (keys.is_null()) {
    const pki::Identity ca =
        pki::create_ca({"slipway autoscaler of " + spec_.name}, pki::KeyType::p256, validity);
    keys.set("ca", identity_value(ca));
    keys.set("client", identity_value(pki::issue(ca, {.subject = {"cluster-autoscaler"},
                                                      .usage = pki::Usage::client,
                                                      .validity = validity})));
  }
  // Loopback is for `kubectl port-forward`.
  const pki::LeafRequest server{
      .subject = {object_name}, .hosts = {host, "127.0.0.1"}, .validity = validity};
  keys.set("host", host)
      .set("server", identity_value(pki::issue(identity_from(keys["ca"]), server)));
  cluster_.state().edit([&](Value& data) { data.at(state_key).set("keys", keys); });
}

pki::Identity ProviderConfig::identity(const char* name) const {
  return identity_from(cluster_.state().get({state_key, "keys", name}));
}

void ProviderConfig::add_image(const std::string& pool, const std::string& host,
                               std::function<std::string()> volume, fleet::Boot boot) {
  sources_[pool][host] = {std::move(volume), boot};
}

void ProviderConfig::add_unseen_host(const std::string& pool, const std::string& host) {
  sources_[pool][host] = {};
}

PoolSettings ProviderConfig::settings_of(const fleet::Pool& pool) const {
  nodeconfig::NodeFacts facts;
  int slot = 0;
  for (const fleet::DataDisk& disk : pool.machine.disks) facts.disk_slots[disk.name] = ++slot;
  if (spec_.distribution == fleet::Distribution::talos) {
    return {pool, nodeconfig::pool_config(fleet_, spec_, pool, facts, cluster_.secrets()).text()};
  }
  const fleet::Node node = fleet::make_node(spec_.name, pool, 0);
  const std::string release = fleet::k3s_release(spec_.kubernetes);
  const Secret config = nodeconfig::k3s_user_data(
      {fleet_, spec_, node, facts, release, k3s::credentials_for(cluster_, node.role), ssh_keys_});
  return {pool, config};
}

const std::vector<PoolSettings>& ProviderConfig::pools() {
  const std::lock_guard lock(pools_mutex_);
  if (pools_) return *pools_;
  std::vector<PoolSettings> pools;
  for (const fleet::Pool* pool : fleet::natively_scaled_pools(spec_)) {
    PoolSettings& settings = pools.emplace_back(settings_of(*pool));
    settings.generation = generation_of(cluster_, fleet_, spec_, settings, ssh_keys_);
  }
  return pools_.emplace(std::move(pools));
}

std::map<std::string, BootImage> ProviderConfig::images_of(const fleet::Pool& pool) const {
  std::map<std::string, BootImage> images;
  if (!sources_.contains(pool.name)) return images;
  const Value before = cluster_.state().get({state_key, "pools", pool.name});
  const bool is_same = keeps_its_system(fleet_, spec_, pool, cluster_.state());
  for (const auto& [host, source] : sources_.at(pool.name)) {
    if (source.volume) {
      images[host] = {source.volume(), source.boot};
    } else if (const Value& kept = before["images"][host]; is_same && !kept.is_null()) {
      images[host] = BootImage::from_value(kept);
    }
  }
  return images;
}

std::optional<Settings> ProviderConfig::settings() {
  const std::optional<Secret> token = token_();
  if (!token || !cluster_.has_secrets()) return std::nullopt;
  Settings settings{.cluster_id = cluster_.state().get({"id"}).text(),
                    .proxmox = {fleet_.proxmox.endpoints, fleet_.proxmox.tls, *token},
                    .server = identity("server"),
                    .client_ca = identity("ca").certificate,
                    .allotment = offered_,
                    .pools = pools()};
  settings.fleet.name = fleet_.name;
  settings.fleet.proxmox = fleet_.proxmox;
  settings.fleet.proxmox.pool = fleet::on_demand_pool(fleet_, spec_);
  settings.cluster.name = spec_.name;
  settings.cluster.network = spec_.network;
  settings.cluster.distribution = spec_.distribution;
  settings.cluster.talos.delivery = spec_.talos.delivery;
  for (PoolSettings& pool : settings.pools) {
    pool.images = images_of(pool.pool);
    for (const auto& [host, image] : pool.images) {
      if (image.volume.empty()) return std::nullopt;
    }
  }
  return settings;
}

std::optional<std::vector<Value>> ProviderConfig::objects() {
  const std::optional<Settings> wanted = settings();
  if (!wanted) return std::nullopt;
  const std::string folder = client_folder;
  const Value client_config = Value::map({{"address", fleet::provider_address(*spec_.autoscaler)},
                                          {"cert", folder + "tls.crt"},
                                          {"key", folder + "tls.key"},
                                          {"cacert", folder + "ca.crt"},
                                          {"grpc_timeout", "30s"}});
  const pki::Identity client = identity("client");
  using gitops::make_object, delivery::secret_object;
  return std::vector{make_object("v1", "ConfigMap", object_name, object_namespace),
                     make_object("coordination.k8s.io/v1", "Lease", object_name, object_namespace),
                     secret_object(object_namespace, object_name, {{settings_key, wanted->text()}}),
                     secret_object(object_namespace, std::string(object_name) + "-client",
                                   {{fleet::provider_client_file(*spec_.autoscaler),
                                     Secret(to_yaml(client_config))},
                                    {"tls.crt", Secret(client.certificate)},
                                    {"tls.key", client.key},
                                    {"ca.crt", Secret(wanted->client_ca)}})};
}

void ProviderConfig::remember() {
  Value pools = cluster_.state().get({state_key, "pools"});
  for (const fleet::Pool* pool : fleet::natively_scaled_pools(spec_)) {
    Value entry = Value::map(
        {{"system", system_of(fleet_, spec_, *pool)}, {"disks", 1 + pool->machine.disks.size()}});
    for (const auto& [host, image] : images_of(*pool))
      entry.at("images").set(host, image.to_value());
    pools.set(pool->name, entry);
  }
  cluster_.state().edit([&](Value& data) { data.at(state_key).set("pools", pools); });
}

bool keeps_its_system(const fleet::Fleet& fleet, const fleet::Cluster& spec,
                      const fleet::Pool& pool, const node::ClusterState& state) {
  return state.get({state_key, "pools", pool.name, "system"}).text() ==
         system_of(fleet, spec, pool);
}

Value provider_kubeconfig(node::Cluster& cluster, const std::string& server) {
  const pki::Identity& ca = cluster.secrets().kubernetes_ca;
  const pki::Validity validity{cluster.outside().clock.now() - pki::backdating,
                               pki::inspect(ca.certificate).validity.not_after};
  const pki::Identity user =
      pki::issue(ca, {.subject = {object_name}, .usage = pki::Usage::client, .validity = validity});
  const auto one = [](const char* key, const Value& content) {
    return Value::list({Value::map({{"name", object_name}, {key, content}})});
  };
  return Value::map(
      {{"apiVersion", "v1"},
       {"kind", "Config"},
       {"clusters", one("cluster", Value::map({{"server", server},
                                               {"certificate-authority-data",
                                                base64_encode(ca.certificate)}}))},
       {"users",
        one("user", Value::map({{"client-certificate-data", base64_encode(user.certificate)},
                                {"client-key-data", base64_encode(user.key.reveal())}}))},
       {"contexts", one("context", Value::map({{"cluster", object_name}, {"user", object_name}}))},
       {"current-context", object_name}});
}

}  // namespace slipway::autoscaler
