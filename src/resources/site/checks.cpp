#include "resources/site/checks.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "clients/unifi/client.hpp"
#include "fleet/component_secrets.hpp"
#include "resources/site/openbao_login.hpp"
#include "resources/site/proxmox_token.hpp"
#include "resources/site/site.hpp"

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
  const fleet::UnifiSettings& unifi = *context.fleet.unifi;
  unifi::Client({unifi.endpoint, context.secrets.resolve(unifi.api_key), unifi.site, unifi.tls},
                context.http, context.clock)
      .list(unifi::Collection::networks);
}

void check_tokens(const Context& context, const fleet::Cluster& cluster) {
  for (const auto& [role, privileges] : proxmox_roles(context.fleet, cluster)) {
    if (token_for(context, role)) continue;
    if (const auto obstacle = obstacle_to_minting(context.proxmox)) throw Error(*obstacle);
  }
}

}  // namespace

engine::Diff check_access(const Context& context, const fleet::Cluster& cluster) {
  const fleet::Fleet& fleet = context.fleet;
  engine::Diff found;
  const auto check = [&](bool applies, const std::function<void()>& attempt) {
    try {
      if (applies) attempt();
    } catch (const Error& error) {
      found.refusals.push_back(error);
    }
  };
  check(fleet.secrets.openbao.has_value(), [&] { check_openbao(context); });
  check(fleet.unifi.has_value(), [&] { check_unifi(context); });
  check(fleet.publish.has_value(),
        [&] { context.secrets.bucket(*fleet.publish)->list(fleet.publish->prefix); });
  check(true, [&] { check_tokens(context, cluster); });
  return found;
}

}  // namespace slipway::site
