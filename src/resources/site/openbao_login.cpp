#include "resources/site/openbao_login.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/json.hpp"
#include "base/random.hpp"
#include "base/text.hpp"

namespace slipway::site {
namespace {

using engine::Action;

constexpr int token_lifetime_seconds = 3600;

std::string tidy(const std::string& path) {
  std::vector<std::string> parts = split(path, '/');
  std::erase(parts, "");
  return join(parts, "/");
}

/// A policy reads these as wildcards or templates, and has no way to escape them.
bool is_pattern(const std::string& path) {
  return contains(path, "*") || contains("/" + path + "/", "/+/") || contains(path, "{{") ||
         contains(path, "${");
}

bool has_fields(const std::optional<Value>& live, const Value& wanted) {
  return live && std::ranges::all_of(wanted.entries(), [&](const Value::Entry& field) {
           return (*live)[field.key] == field.value;
         });
}

}  // namespace

std::string OpenBaoLogin::marker() const {
  return fmt::format("Made by slipway for cluster {} ({})", context_.cluster,
                     record()["nonce"].text());
}

OpenBaoLogin::Live OpenBaoLogin::look() const {
  openbao::Client& bao = context_.secrets.openbao();
  Live live{.mount = bao.get("sys/auth").value_or(Value())[address().name + "/"]};
  if (const auto policy = bao.get("sys/policies/acl/" + address().name)) {
    live.policy = (*policy)["policy"].text();
  }
  if (record().is_null()) return live;
  live.is_mount_ours = live.mount["description"].text() == marker();
  live.is_policy_ours = live.policy && live.policy->starts_with("# " + marker());
  return live;
}

std::string OpenBaoLogin::policy() const {
  openbao::Client& bao = context_.secrets.openbao();
  std::map<std::string, std::string> rules;
  for (const std::string& secret : wanted_->secrets)
    rules[bao.data_path(tidy(secret))] = R"("read")";
  rules[bao.data_path(wanted_->own_folder + "/*")] = R"("read")";
  rules[bao.metadata_path(wanted_->own_folder + "/*")] = R"("read", "list")";
  std::string text = "# " + marker() + "\n";
  for (const auto& [path, capabilities] : rules) {
    text += fmt::format("path {} {{ capabilities = [{}] }}\n", to_json(path), capabilities);
  }
  return text;
}

Finding OpenBaoLogin::check_readable_paths() const {
  const fleet::Fleet& fleet = context_.fleet;
  for (const std::string& written : wanted_->secrets) {
    const std::string path = tidy(written);
    const auto refuse = [&](const std::string& because, std::string hint) {
      return refusal(fmt::format("cluster {} cannot be allowed to read {} in OpenBao: {}",
                                 context_.cluster, printable(path), because),
                     std::move(hint));
    };
    if (is_pattern(path))
      return refuse("a policy would take it for a pattern", "rename the secret");
    if (path.starts_with("slipway/") && !path.starts_with(wanted_->own_folder + "/") &&
        split(path, '/').size() > 3) {
      return refuse("that is another cluster's folder", "keep what clusters share elsewhere");
    }
    for (const fleet::SecretRef* own : {&fleet.proxmox.token, &fleet.state.key}) {
      if (own->source != fleet::SecretSource::openbao || tidy(own->name) != path) continue;
      return refuse(fmt::format("it also holds {}", own->place),
                    "a policy covers a whole secret, so move that key to a path of its own");
    }
  }
  return {};
}

Finding OpenBaoLogin::write(std::string reason, const std::string& path, const Value& body) const {
  return change(Action::update, std::move(reason),
                [this, path, body] { context_.secrets.openbao().put(path, body); });
}

Finding OpenBaoLogin::examine_wanted() {
  const std::string& name = address().name;
  if (Finding found = check_readable_paths(); !found.diff.refusals.empty()) return found;
  const Live live = look();
  const bool is_mount_foreign = !live.mount.is_null() && !live.is_mount_ours;
  if (is_mount_foreign || (live.policy && !live.is_policy_ours)) {
    return refusal(
        fmt::format("OpenBao has {} {} that the state of cluster {} does not know",
                    is_mount_foreign ? "an auth mount" : "a policy", name, context_.cluster),
        fmt::format("if nothing uses it, remove it with `bao {} {}`",
                    is_mount_foreign ? "auth disable" : "policy delete", name));
  }
  if (!record().is_null()) return examine_settings(live);
  return change(Action::create, "so that the cluster can read its secrets",
                [this] { remember(Value::map({{"nonce", random_text(12)}})); });
}

Finding OpenBaoLogin::examine_settings(const Live& live) {
  const std::string& name = address().name;
  openbao::Client& bao = context_.secrets.openbao();
  if (live.policy != policy()) {
    return write(live.policy ? "its policy differs from the fleet file" : "its policy is missing",
                 "sys/policies/acl/" + name, Value::map({{"policy", policy()}}));
  }
  if (live.mount.is_null()) {
    return write("the mount is missing", "sys/auth/" + name,
                 Value::map({{"type", "kubernetes"}, {"description", marker()}}));
  }
  const auto ca = context_.kubernetes_ca();
  if (!ca) return after("the cluster's keys", "it does not know the cluster yet");
  // With no reviewer token stored, OpenBao reviews a login with the token that logs in.
  const Value config = Value::map({{"kubernetes_host", wanted_->server},
                                   {"kubernetes_ca_cert", ca->certificate},
                                   {"disable_local_ca_jwt", true}});
  const std::string config_path = fmt::format("auth/{}/config", name);
  if (!has_fields(bao.get(config_path), config)) {
    return write("it does not have the cluster's address and CA", config_path, config);
  }
  const Value role = Value::map({{"bound_service_account_names", Value::list({login_name})},
                                 {"bound_service_account_namespaces", Value::list({login_name})},
                                 {"token_policies", Value::list({to_lower(name)})},
                                 {"token_ttl", token_lifetime_seconds}});
  const std::string role_path = fmt::format("auth/{}/role/{}", name, login_name);
  if (has_fields(bao.get(role_path), role)) return {};
  return write("its role is missing or was changed", role_path, role);
}

Finding OpenBaoLogin::examine_unwanted() {
  if (!context_.fleet.secrets.openbao) return out_of_reach("secrets.openbao");
  const Live live = look();
  if (!live.is_mount_ours && !live.is_policy_ours) return let_go();
  // Disabling the mount takes its role with it, and revokes every token that it issued.
  const std::string path =
      (live.is_mount_ours ? "sys/auth/" : "sys/policies/acl/") + address().name;
  return change(Action::remove, live.is_mount_ours ? "no longer wanted" : "its policy is left",
                [this, path] { context_.secrets.openbao().remove(path); });
}

}  // namespace slipway::site
