// Users, their tokens, and logging in.

#include <fmt/core.h>

#include "base/encoding.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "lab/proxmox/call.hpp"

namespace slipway::lab::proxmox {
namespace {

Value describe_fields(const Settings& fields) {
  Value row = Value::map();
  for (const auto& [key, value] : fields) {
    const bool is_number = is_one_of(key, {"enable", "expire", "privsep"});
    row.set(key, is_number ? Value(number_or(fields, key, 0)) : Value(value));
  }
  return row;
}

void copy_fields(const Call& call, Settings& fields) {
  for (const char* key :
       {"comment", "email", "enable", "expire", "firstname", "lastname", "privsep"}) {
    if (call.has(key)) fields[key] = call.text(key);
  }
}

User& find_user(const Call& call) {
  const auto found = call.cluster.access.users.find(call.text("userid"));
  if (found == call.cluster.access.users.end()) {
    fail("no such user ('" + call.text("userid") + "')");
  }
  return found->second;
}

Value tokens_of(const AccessControl& access, const std::string& user) {
  Value list = Value::list();
  for (const auto& [id, token] : access.tokens) {
    if (owner_of(id) != user) continue;
    list.push(describe_fields(token.fields).set("tokenid", id.substr(user.size() + 1)));
  }
  return list;
}

Value log_in(Call& call) {
  AccessControl& access = call.cluster.access;
  std::string id = call.text("username");
  if (call.has("realm") && !contains(id, "@")) id += "@" + call.text("realm");
  const std::string password = call.text("password");
  const auto user = access.users.find(id);
  const auto old = access.tickets.find(password);
  const bool renews =
      old != access.tickets.end() && old->second.user == id &&
      call.cluster.clock.elapsed() - old->second.issued_at <= durations::ticket_lifetime;
  if (user == access.users.end() || value_or(user->second.fields, "enable") == "0" ||
      password.empty() || (password != user->second.password && !renews)) {
    throw ApiError(401, "authentication failure");
  }
  const std::string stamp = fmt::format("{:08X}", call.cluster.unix_time());
  const std::string ticket = "PVE:" + id + ":" + stamp + "::" + base64_encode(random_bytes(64));
  const std::string csrf_token = stamp + ":" + random_text(43);
  access.tickets[ticket] = {id, csrf_token, call.cluster.clock.elapsed()};
  return Value::map({{"username", id},
                     {"ticket", ticket},
                     {"CSRFPreventionToken", csrf_token},
                     {"cap", Value::map()}});
}

Value list_users(Call& call) {
  const bool sees_all = call.may("/access/groups", "User.Modify|Sys.Audit");
  Value list = Value::list();
  for (const auto& [id, user] : call.cluster.access.users) {
    if (!sees_all && id != call.user) continue;
    if (call.has("enabled") && call.text("enabled") != value_or(user.fields, "enable")) continue;
    Value row = describe_fields(user.fields);
    row.set("userid", id).set("realm-type", id.substr(id.rfind('@') + 1));
    if (call.flag("full")) {
      const Value tokens = tokens_of(call.cluster.access, id);
      row.set("groups", "").set("tokens", tokens.empty() ? Value() : tokens);
    }
    list.push(std::move(row));
  }
  return list;
}

Value get_user(Call& call) {
  Value row = describe_fields(find_user(call).fields);
  row.set("groups", Value::list()).set("tokens", nullptr);
  const Value tokens = tokens_of(call.cluster.access, call.text("userid"));
  for (Value token : tokens.items()) {
    const std::string name = token["tokenid"].text();
    token.erase("tokenid");
    row.at("tokens").set(name, token);
  }
  return row;
}

void refuse_groups(const Call& call, const std::string& prefix) {
  const std::vector<std::string> groups = split_list(call.text("groups"));
  if (!groups.empty()) fail(prefix + "no such group '" + groups[0] + "'");
}

Value create_user(Call& call) {
  require_user_config(call.cluster, "create user");
  const std::string id = call.text("userid");
  if (call.cluster.access.users.contains(id)) {
    fail("create user failed: user '" + id + "' already exists");
  }
  refuse_groups(call, "create user failed: ");
  User& user = call.cluster.access.users[id];
  user.password = call.text("password");
  copy_fields(call, user.fields);
  return {};
}

Value update_user(Call& call) {
  require_user_config(call.cluster, "update user");
  refuse_groups(call, "update user failed: ");
  copy_fields(call, find_user(call).fields);
  return {};
}

Value delete_user(Call& call) {
  require_user_config(call.cluster, "delete user");
  find_user(call);
  AccessControl& access = call.cluster.access;
  const std::string id = call.text("userid");
  if (id == root_user) fail("delete user failed: user 'root@pam' cannot be deleted");
  access.users.erase(id);
  std::erase_if(access.tokens, [&](const auto& token) { return owner_of(token.first) == id; });
  std::erase_if(access.acls, [&](const auto& acl) { return owner_of(acl.first.subject) == id; });
  return {};
}

std::string token_id(const Call& call) { return call.text("userid") + "!" + call.text("tokenid"); }

/// The permission check looks for the user first, and swallows the reason.
void require_token_owner(const Call& call) {
  if (!call.is_root() && !call.cluster.access.users.contains(call.text("userid"))) forbid();
  find_user(call);
}

Token& find_token(const Call& call) {
  require_token_owner(call);
  const auto found = call.cluster.access.tokens.find(token_id(call));
  if (found == call.cluster.access.tokens.end()) {
    fail("no such token '" + call.text("tokenid") + "' for user '" + call.text("userid") + "'");
  }
  return found->second;
}

Value list_tokens(Call& call) {
  require_token_owner(call);
  return tokens_of(call.cluster.access, call.text("userid"));
}

Value get_token(Call& call) { return describe_fields(find_token(call).fields); }

Value create_token(Call& call) {
  require_token_owner(call);
  if (call.cluster.access.tokens.contains(token_id(call))) {
    reject("tokenid", "Token already exists.");
  }
  require_user_config(call.cluster, "generating token");
  Token& token = call.cluster.access.tokens[token_id(call)];
  token = {random_uuid(), {{"privsep", "1"}, {"expire", "0"}}};
  copy_fields(call, token.fields);
  // It echoes the parameters, as text.
  Value info = Value::map({{"privsep", 1}});
  for (const auto& [key, value] : token.fields) {
    if (call.has(key)) info.set(key, value);
  }
  return Value::map({{"full-tokenid", token_id(call)}, {"value", token.secret}, {"info", info}});
}

Value update_token(Call& call) {
  Token& token = find_token(call);
  require_user_config(call.cluster, "updating token info");
  copy_fields(call, token.fields);
  if (call.text("delete") == "comment") token.fields.erase("comment");
  return describe_fields(token.fields);
}

Value delete_token(Call& call) {
  find_token(call);
  require_user_config(call.cluster, "deleting token");
  AccessControl& access = call.cluster.access;
  access.tokens.erase(token_id(call));
  std::erase_if(access.acls, [&](const auto& acl) { return acl.first.subject == token_id(call); });
  return {};
}

}  // namespace

Routes user_routes() {
  const std::string user = "/access/users/{userid}";
  const std::string token = user + "/token/{tokenid}";
  const std::string id = "userid:!text[..64]#user ";
  const std::string fields =
      id +
      "comment:text[..2048] email:text[..254] enable:bool expire:int[0..] firstname:text[..1024] "
      "groups:text#group-list keys:text~[0-9a-zA-Z!=]* lastname:text[..1024] ";
  const std::string token_name = id + "tokenid:!text~[A-Za-z][A-Za-z0-9._-]+ ";
  const std::string token_fields = token_name + "comment:text expire:int[0..] privsep:bool ";
  const std::string modify = "/access/groups User.Modify";
  const std::string allocate = "/access/realm/{realm} Realm.AllocateUser and " + modify;
  const std::string own = "self or " + modify;
  return {
      {"POST", "/access/ticket",
       "username:!text[..64] password:!text new-format:bool otp:text path:text[..64]^privs "
       "privs:text[..64]#privilege-list^path realm:text[..32] tfa-challenge:text",
       "", log_in},
      {"GET", "/access/users", "enabled:bool full:bool", "", list_users},
      {"POST", "/access/users", fields + "password:text[8..64]", allocate, create_user},
      {"GET", user, id, modify + "|Sys.Audit", get_user},
      {"PUT", user, fields + "append:bool^groups", modify, update_user},
      {"DELETE", user, id, allocate, delete_user},
      {"GET", user + "/token", id, own, list_tokens},
      {"GET", token, token_name, own, get_token},
      {"POST", token, token_fields, own, create_token},
      {"PUT", token, token_fields + "9/delete:text#configid-list", own, update_token},
      {"DELETE", token, token_name, own, delete_token},
  };
}

}  // namespace slipway::lab::proxmox
