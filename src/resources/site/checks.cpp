#include "resources/site/checks.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.hpp"
#include "clients/unifi/client.hpp"
#include "fleet/component_secrets.hpp"
#include "resources/site/dns_record.hpp"
#include "resources/site/openbao_login.hpp"
#include "resources/site/proxmox_token.hpp"
#include "resources/site/published_kubeconfig.hpp"
#include "resources/site/resource_pool.hpp"
#include "resources/site/stored_secret.hpp"
#include "resources/site/unifi_network.hpp"
#include "resources/site/unifi_route.hpp"

namespace slipway::site {
namespace {

void check_openbao(const Context& context) {
  openbao::Client& bao = context.secrets.openbao();
  const std::string name = fleet::openbao_auth_mount(context.fleet, context.cluster);
  const std::string secret = fleet::openbao_prefix(context.fleet, context.cluster) + "/cluster";
  const std::pair<std::string, const char*> needs[] = {
      {"sys/auth", "read"},
      {"sys/auth/" + name, "update delete sudo"},
      {"sys/policies/acl/" + name, "read update delete"},
      {fmt::format("auth/{}/config", name), "read update"},
      {fmt::format("auth/{}/role/{}", name, login_name), "create read update"},
      {bao.data_path(secret), "create read update"},
      {bao.metadata_path(secret), "read delete"}};
  std::vector<std::string> missing;
  for (const auto& [path, needed] : needs) {
    const std::vector<std::string> held = bao.capabilities(path);
    if (is_one_of("root", held)) return;
    std::vector<std::string> lacking = split(needed, ' ');
    std::erase_if(lacking, [&](const std::string& each) { return is_one_of(each, held); });
    if (!lacking.empty()) missing.push_back(fmt::format("{} on {}", join(lacking, ", "), path));
  }
  if (missing.empty()) return;
  throw Error("the OpenBao token lacks " + join(missing, "; "),
              "give it the policy in docs/secrets.md");
}

void check_unifi(const Context& context) {
  unifi_client(context).list(unifi::Collection::networks);
}

void check_publishing(const Context& context) {
  context.secrets.bucket(*context.fleet.publish)->list(context.fleet.publish->prefix);
}

void check_tokens(const Context& context) {
  const fleet::Cluster& cluster = *context.fleet.find_cluster(context.cluster);
  for (const Controller& controller : controllers_of(context.fleet, cluster)) {
    if (token_for(context, controller.name)) continue;
    if (const auto obstacle = obstacle_to_minting(context.proxmox)) throw Error(*obstacle);
  }
}

}  // namespace

std::vector<System> systems_used(const fleet::Fleet& fleet,
                                 const std::vector<std::string>& clusters) {
  std::vector<System> systems;
  if (clusters.empty()) return systems;
  if (fleet.find_store(fleet::openbao_store) != nullptr) {
    systems.push_back({"OpenBao", {OpenBaoLogin::kind, StoredSecret::kind}, check_openbao});
  }
  if (fleet.unifi) {
    systems.push_back(
        {"UniFi", {UnifiNetwork::kind, UnifiRoute::kind, DnsRecord::kind}, check_unifi});
  }
  if (fleet.publish) {
    systems.push_back({"published kubeconfigs", {PublishedKubeconfig::kind}, check_publishing});
  }
  const bool needs_tokens = std::ranges::any_of(clusters, [&](const std::string& name) {
    return !controllers_of(fleet, *fleet.find_cluster(name)).empty();
  });
  if (needs_tokens || !fleet.proxmox.pool.empty()) {
    systems.push_back(
        {"Proxmox tokens and pool", {ProxmoxToken::kind, ResourcePool::kind}, check_tokens});
  }
  return systems;
}

}  // namespace slipway::site
