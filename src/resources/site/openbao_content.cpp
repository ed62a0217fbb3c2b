#include "resources/site/openbao_content.hpp"

#include <set>

#include <fmt/core.h>

#include "base/encoding.hpp"
#include "resources/site/openbao_login.hpp"
#include "resources/site/proxmox_token.hpp"

namespace slipway::site {
namespace {

using Content = std::optional<Value>;

Content registration_of(const Context& context, const gitops::Registration& registration) {
  kube::Client* kube = context.kube();
  if (kube == nullptr) return std::nullopt;
  const Value filled =
      kube->get(fmt::format("/api/v1/namespaces/{}/secrets/{}", registration.token_namespace,
                            registration.token_secret))
          .value_or(Value())["data"];
  const std::string token = base64_decode(filled["token"].text()).value_or("");
  if (token.empty() || filled["ca.crt"].text().empty()) return std::nullopt;
  const auto supply = [&](const fleet::Ingredient& ingredient) {
    const bool is_token = ingredient.kind == fleet::Ingredient::Kind::spoke_token;
    return Secret(is_token ? token : filled["ca.crt"].text());
  };
  Value content = Value::map();
  for (const fleet::SecretKey& key : registration.hub_secret.keys) {
    content.set(key.name, fleet::compose(key, supply).reveal());
  }
  return content;
}

}  // namespace

StoredSecret::Wanted cluster_secret(const Context& context, const std::string& server) {
  const auto content = [context, server]() -> Content {
    const auto ca = context.kubernetes_ca();
    if (!ca) return std::nullopt;
    return Value::map({{"name", context.cluster}, {"server", server}, {"ca.crt", ca->certificate}});
  };
  return {fleet::openbao_prefix(context.fleet, context.cluster) + "/cluster", content,
          "the cluster's address and CA"};
}

StoredSecret::Wanted token_secret(const Context& context, const std::string& role) {
  const auto content = [context, role]() -> Content {
    const auto token = token_for(context, role);
    if (!token) return std::nullopt;
    return Value::map({{"token_id", token->id}, {"token_secret", token->secret.reveal()}});
  };
  return {fmt::format("{}/proxmox/{}", fleet::openbao_prefix(context.fleet, context.cluster), role),
          content, fmt::format("the Proxmox token for {}", role)};
}

StoredSecret::Wanted registration_secret(const Context& context, const gitops::Handover& handover) {
  return {fmt::format("{}/spokes/{}", fleet::openbao_prefix(context.fleet, handover.host),
                      context.cluster),
          [context, registration = handover.registration.value()] {
            return registration_of(context, registration);
          },
          "the token of the hub's ServiceAccount"};
}

std::vector<std::string> secrets_named_by(const fleet::Fleet& fleet, const fleet::Cluster& cluster,
                                          const gitops::Platform& platform) {
  std::set<std::string> paths;
  const auto note = [&](const std::map<std::string, fleet::SecretRef>& refs) {
    for (const auto& [key, ref] : refs) {
      if (ref.source == fleet::SecretSource::openbao) paths.insert(ref.name);
    }
  };
  for (const fleet::Component& component : cluster.components) {
    note(component.secret_settings);
    for (const auto& [name, keys] : component.secrets) note(keys);
  }
  // These add what a component takes from the top of the file, such as UniFi's key.
  if (platform.openbao) {
    paths.insert(platform.openbao->read_paths.begin(), platform.openbao->read_paths.end());
    paths.erase(fleet::openbao_prefix(fleet, cluster.name) + "/*");
  }
  return {paths.begin(), paths.end()};
}

Value token_review_binding() {
  const std::string group = "rbac.authorization.k8s.io";
  const Value role =
      Value::map({{"apiGroup", group}, {"kind", "ClusterRole"}, {"name", "system:auth-delegator"}});
  const Value account =
      Value::map({{"kind", "ServiceAccount"}, {"name", login_name}, {"namespace", login_name}});
  return Value::map({{"apiVersion", group + "/v1"},
                     {"kind", "ClusterRoleBinding"},
                     {"metadata", Value::map({{"name", "slipway-openbao-login"}})},
                     {"roleRef", role},
                     {"subjects", Value::list({account})}});
}

}  // namespace slipway::site
