#include "resources/site/proxmox_token.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "base/encoding.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "clients/proxmox/replies.hpp"
#include "clients/proxmox/site.hpp"

namespace slipway::site {
namespace {

using engine::Action;

constexpr const char* token_name = "slipway";
/// With the nonce and the realm, a user's id stays within Proxmox's 64 characters.
constexpr std::size_t longest_stem = 52;

std::string user_of(const std::string& id) { return id + "@pve"; }
std::string user_path(const std::string& id) {
  return "/access/users/" + percent_encode(user_of(id));
}

Value find_in(const Value& list, const std::string& key, const std::string& id) {
  for (const Value& item : list.items()) {
    if (item[key].text() == id) return item;
  }
  return {};
}

std::vector<std::string> sorted_privileges(const Value& role) {
  std::vector<std::string> privileges = proxmox::split_list(role["privs"].text());
  std::ranges::sort(privileges);
  return privileges;
}

Token shared_token(const Context& context) {
  const Secret given = context.secrets.resolve(*context.fleet.proxmox.cluster_token);
  std::string_view text = trim(given.reveal());
  if (constexpr std::string_view scheme = "PVEAPIToken="; text.starts_with(scheme)) {
    text.remove_prefix(scheme.size());
  }
  const std::size_t equals = text.find('=', text.find('!', text.find('@')));
  if (equals == std::string_view::npos || equals + 1 == text.size()) {
    throw Error(ErrorKind::bad_input,
                "proxmox.clusterToken does not have the form user@realm!name=secret",
                "join the token's ID and its secret with `=`");
  }
  Token token{std::string(text.substr(0, equals)), Secret(std::string(text.substr(equals + 1)))};
  if (token.id == context.proxmox.token_id()) {
    throw Error(ErrorKind::bad_input,
                "proxmox.clusterToken is the operator's own token, which never goes into a cluster",
                "make a second token with only what the controllers need");
  }
  return token;
}

}  // namespace

std::optional<Token> token_for(const Context& context, const std::string& role) {
  if (context.fleet.proxmox.cluster_token) return shared_token(context);
  const Value record = context.state.get({state_key, ProxmoxToken::kind, role});
  if (!record.contains("secret")) return std::nullopt;
  return Token{fmt::format("{}!{}", user_of(record["id"].text()), token_name),
               Secret(record["secret"].text())};
}

std::optional<Error> obstacle_to_minting(proxmox::Api& api) {
  constexpr std::pair<const char*, const char*> needed[] = {
      {"Sys.Modify", "/access"},
      {"Realm.AllocateUser", "/access/realm/pve"},
      {"User.Modify", "/access/groups"},
      {"Permissions.Modify", "/"}};
  std::vector<std::string> missing;
  for (const auto& [privilege, path] : needed) {
    if (proxmox::privileges_at(api, path).contains(privilege)) continue;
    missing.push_back(fmt::format("{} on {}", privilege, path));
  }
  if (missing.empty()) return std::nullopt;
  return Error(fmt::format("the token {} may not manage tokens for controllers: it lacks {}",
                           api.token_id(), join(missing, ", ")),
               "make a token for them yourself and set proxmox.clusterToken, or grant these, which "
               "amount to being an administrator");
}

ProxmoxToken::ProxmoxToken(const Context& context, const std::string& role,
                           std::vector<std::string> privileges)
    : Recorded(context, kind, role, !privileges.empty()), privileges_(std::move(privileges)) {
  std::ranges::sort(privileges_);
}

Finding ProxmoxToken::examine_wanted() {
  if (const auto obstacle = obstacle_to_minting(context_.proxmox)) {
    if (!record().contains("secret")) return {.diff = {.refusals = {*obstacle}}};
    return warning(fmt::format("the {} token of cluster {} was not checked: {}", address().name,
                               context_.cluster, obstacle->what()));
  }
  if (record().is_null()) {
    const std::string stem = fmt::format("slipway-{}-{}", context_.cluster, address().name);
    return change(Action::create, "with " + join(privileges_, ", "), [this, stem] {
      remember(Value::map({{"id", stem.substr(0, longest_stem) + "-" + random_text(6)}}));
    });
  }
  const std::string id = record()["id"].text();
  Finding role = examine_role(id);
  return role.move ? role : examine_user(id);
}

Finding ProxmoxToken::examine_role(const std::string& id) {
  proxmox::Api& api = context_.proxmox;
  const Value roles = proxmox::get_rows(api, "/access/roles", "roleid");
  // Proxmox VE 8 has no privileges for the guest agent, and refuses a role that names one.
  const auto known = sorted_privileges(find_in(roles, "roleid", "Administrator"));
  std::vector<std::string> wanted = privileges_;
  std::erase_if(wanted, [&](const std::string& privilege) {
    return privilege.starts_with("VM.GuestAgent.") && !is_one_of(privilege, known);
  });
  const std::string privs = join(wanted, ",");

  const Value role = find_in(roles, "roleid", id);
  if (role.is_null()) {
    return change(Action::update, "its role is missing", [&api, id, privs] {
      api.post("/access/roles", {{"roleid", id}, {"privs", privs}});
    });
  }
  if (sorted_privileges(role) == wanted) return {};
  return change(
      Action::update, "its role has other privileges",
      [&api, id, privs] { api.put("/access/roles/" + percent_encode(id), {{"privs", privs}}); },
      {fmt::format("{} -> {}", join(sorted_privileges(role), ","), privs)});
}

Finding ProxmoxToken::examine_user(const std::string& id) {
  proxmox::Api& api = context_.proxmox;
  const std::string user = user_of(id);
  const Value live = find_in(proxmox::get_rows(api, "/access/users", "userid"), "userid", user);
  if (live.is_null()) {
    const std::string comment = fmt::format("Made by slipway for {} in cluster {} of the fleet {}",
                                            address().name, context_.cluster, context_.fleet.name);
    return change(Action::update, "its user is missing", [&api, user, comment] {
      api.post("/access/users", {{"userid", user}, {"comment", comment}});
    });
  }
  const Value grants = proxmox::get_rows(api, "/access/acl", "roleid");
  if (std::ranges::none_of(grants.items(), [&](const Value& grant) {
        return grant["ugid"].text() == user && grant["roleid"].text() == id;
      })) {
    return change(Action::update, "its user lacks its role", [&api, id, user] {
      api.put("/access/acl", {{"path", "/"}, {"roles", id}, {"users", user}});
    });
  }
  const bool exists =
      !find_in(proxmox::get_rows(api, user_path(id) + "/token", "tokenid"), "tokenid", token_name)
           .is_null();
  if (!exists || !record().contains("secret")) {
    return change(Action::replace, exists ? "its secret never arrived" : "the token is missing",
                  [this, id, exists] { mint(id, exists); });
  }
  if (live["enable"].to_bool() != false) return {};
  return warning(fmt::format("the Proxmox user {} is disabled, so {} in cluster {} cannot log in",
                             user, address().name, context_.cluster));
}

/// Proxmox shows a secret once, so a token whose secret is not in state is of no use.
void ProxmoxToken::mint(const std::string& id, bool exists) {
  const std::string path = fmt::format("{}/token/{}", user_path(id), token_name);
  remember(Value::map({{"id", id}}));
  if (exists) context_.proxmox.remove(path);
  const Value made = context_.proxmox.post(path, {{"privsep", "0"}});
  remember(Value::map({{"id", id}, {"secret", made["value"].as_text()}}));
}

Finding ProxmoxToken::examine_unwanted() {
  proxmox::Api& api = context_.proxmox;
  const std::string id = record()["id"].text();
  if (const auto obstacle = obstacle_to_minting(api)) {
    return refusal(fmt::format("cannot revoke {}: {}", user_of(id), obstacle->what()),
                   fmt::format("use a token that may, or delete that user and its role by hand and "
                               "run `slipway state forget {} --record {}/{}`",
                               context_.cluster, kind, address().name));
  }
  if (!find_in(proxmox::get_rows(api, "/access/users", "userid"), "userid", user_of(id))
           .is_null()) {
    return change(Action::remove, "no longer wanted", [&api, id] { api.remove(user_path(id)); });
  }
  if (find_in(proxmox::get_rows(api, "/access/roles", "roleid"), "roleid", id).is_null())
    return let_go();
  const Value grants = proxmox::get_rows(api, "/access/acl", "roleid");
  if (!find_in(grants, "roleid", id).is_null()) return let_go("someone else now has its role");
  return change(Action::remove, "its role is left",
                [&api, id] { api.remove("/access/roles/" + percent_encode(id)); });
}

}  // namespace slipway::site
