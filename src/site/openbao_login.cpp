#include "site/openbao_login.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/json.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "platform/secrets.hpp"

namespace slipway::site {
namespace {

using engine::Action;

constexpr int token_lifetime_seconds = 3600;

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

bool is_settled(const Finding& finding) {
  return finding.diff.changes.empty() && finding.diff.refusals.empty();
}

}  // namespace

std::string OpenBaoLogin::marker() const {
  return fmt::format("Made by slipway for cluster {} ({})", context_.cluster,
                     record()["nonce"].text());
}

std::string OpenBaoLogin::policy_name(const std::string& namespace_name) const {
  // No cluster's name has a dot, so this is no other cluster's policy.
  return address().name + "." + namespace_name;
}

Value OpenBaoLogin::live_mount() const {
  return context_.secrets.openbao().get("sys/auth").value_or(Value())[address().name + "/"];
}

std::optional<std::string> OpenBaoLogin::live_policy(const std::string& name) const {
  const auto policy = context_.secrets.openbao().get("sys/policies/acl/" + name);
  return policy ? std::optional((*policy)["policy"].text()) : std::nullopt;
}

bool OpenBaoLogin::is_ours(const std::optional<std::string>& policy) const {
  return !record().is_null() && policy && policy->starts_with("# " + marker());
}

std::vector<OpenBaoLogin::Role> OpenBaoLogin::roles() const {
  openbao::Client& bao = context_.secrets.openbao();
  Role open{login_name, address().name};
  for (const std::string& secret : wanted_->secrets)
    open.rules[bao.data_path(secret)] = R"("read")";
  open.rules[bao.data_path(wanted_->own_folder + "/*")] = R"("read")";
  open.rules[bao.metadata_path(wanted_->own_folder + "/*")] = R"("read", "list")";
  for (const std::string& folder : wanted_->closed_folders) {
    open.rules[bao.data_path(folder + "*")] = R"("deny")";
    open.rules[bao.metadata_path(folder + "*")] = R"("deny")";
  }
  std::vector<Role> all = {open};
  for (const auto& [namespace_name, paths] : wanted_->confined) {
    all.push_back({platform::confined_store(namespace_name), policy_name(namespace_name)});
    for (const std::string& path : paths) all.back().rules[bao.data_path(path)] = R"("read")";
  }
  return all;
}

Finding OpenBaoLogin::write(std::string reason, const std::string& path, const Value& body) const {
  return change(Action::update, std::move(reason),
                [this, path, body] { context_.secrets.openbao().put(path, body); });
}

Finding OpenBaoLogin::remove(std::string reason, const std::string& path) const {
  return change(wanted_ ? Action::update : Action::remove, std::move(reason),
                [this, path] { context_.secrets.openbao().remove(path); });
}

Finding OpenBaoLogin::refuse_foreign(const std::string& what, const std::string& name,
                                     const std::string& command) const {
  return refusal(fmt::format("OpenBao has {} {} that the state of cluster {} does not know", what,
                             name, context_.cluster),
                 fmt::format("if nothing uses it, remove it with `bao {} {}`", command, name));
}

Finding OpenBaoLogin::examine_wanted() {
  for (const std::string& path : wanted_->secrets) {
    if (!is_pattern(path)) continue;
    return refusal(fmt::format("cluster {} cannot be allowed to read {} in OpenBao: a policy would "
                               "take it for a pattern",
                               context_.cluster, printable(path)),
                   "rename the secret");
  }
  const Value mount = live_mount();
  if (!mount.is_null() && (record().is_null() || mount["description"].text() != marker()))
    return refuse_foreign("an auth mount", address().name, "auth disable");
  for (const Role& role : roles()) {
    if (Finding found = examine_policy(role); !is_settled(found)) return found;
  }
  if (Finding found = examine_mount(mount); !is_settled(found)) return found;
  for (const Role& role : roles()) {
    if (Finding found = examine_role(role); !is_settled(found)) return found;
  }
  std::vector<std::string> namespaces;
  for (const auto& [name, paths] : wanted_->confined) namespaces.push_back(name);
  return drop_policies(namespaces);
}

Finding OpenBaoLogin::examine_policy(const Role& role) {
  const auto live = live_policy(role.policy_name);
  if (live && !is_ours(live)) return refuse_foreign("a policy", role.policy_name, "policy delete");
  if (record().is_null()) {
    return change(Action::create, "so that the cluster can read its secrets",
                  [this] { remember(Value::map({{"nonce", random_text(12)}})); });
  }
  for (const auto& entry : wanted_->confined) {
    const std::string& name = entry.first;
    if (is_one_of(name, record()["namespaces"].to_strings())) continue;
    return change(Action::update, fmt::format("the namespace {} gets a role of its own", name),
                  [this, name] {
                    Value made = record();
                    made.at("namespaces").push(name);
                    remember(made);
                  });
  }
  std::string text = "# " + marker() + "\n";
  for (const auto& [path, capabilities] : role.rules)
    text += fmt::format("path {} {{ capabilities = [{}] }}\n", to_json(path), capabilities);
  if (live == text) return {};
  return write(fmt::format("its policy {} {}", role.policy_name,
                           live ? "differs from the fleet file" : "is missing"),
               "sys/policies/acl/" + role.policy_name, Value::map({{"policy", text}}));
}

Finding OpenBaoLogin::examine_mount(const Value& mount) {
  const std::string& name = address().name;
  if (mount.is_null()) {
    return write("the mount is missing", "sys/auth/" + name,
                 Value::map({{"type", "kubernetes"}, {"description", marker()}}));
  }
  const auto ca = context_.kubernetes_ca();
  if (!ca) return after("the cluster's keys", "it does not know the cluster yet");
  // With no reviewer token stored, OpenBao reviews a login with the token that logs in.
  const Value config = Value::map({{"kubernetes_host", wanted_->server},
                                   {"kubernetes_ca_cert", ca->certificate},
                                   {"disable_local_ca_jwt", true}});
  const std::string path = fmt::format("auth/{}/config", name);
  if (has_fields(context_.secrets.openbao().get(path), config)) return {};
  return write("it does not have the cluster's address and CA", path, config);
}

Finding OpenBaoLogin::examine_role(const Role& role) {
  const Value wanted = Value::map({{"bound_service_account_names", Value::list({login_name})},
                                   {"bound_service_account_namespaces", Value::list({login_name})},
                                   {"token_policies", Value::list({to_lower(role.policy_name)})},
                                   {"token_ttl", token_lifetime_seconds}});
  const std::string path = fmt::format("auth/{}/role/{}", address().name, role.name);
  if (has_fields(context_.secrets.openbao().get(path), wanted)) return {};
  return write(fmt::format("its role {} is missing or was changed", role.name), path, wanted);
}

/// Its role stays until the mount goes, and opens nothing without the policy.
Finding OpenBaoLogin::drop_policies(const std::vector<std::string>& wanted) {
  const std::vector<std::string> recorded = record()["namespaces"].to_strings();
  for (const std::string& name : recorded) {
    if (is_one_of(name, wanted) || !is_ours(live_policy(policy_name(name)))) continue;
    return remove(fmt::format("the namespace {} needs no policy any more", name),
                  "sys/policies/acl/" + policy_name(name));
  }
  return {};
}

Finding OpenBaoLogin::examine_unwanted() {
  if (context_.fleet.find_store(fleet::openbao_store) == nullptr)
    return out_of_reach("secrets.openbao");
  const std::string& name = address().name;
  // Disabling the mount takes its roles with it, and revokes every token that it issued.
  if (live_mount()["description"].text() == marker())
    return remove("no longer wanted", "sys/auth/" + name);
  if (is_ours(live_policy(name))) return remove("its policy is left", "sys/policies/acl/" + name);
  const Finding found = drop_policies({});
  return is_settled(found) ? let_go() : found;
}

}  // namespace slipway::site
