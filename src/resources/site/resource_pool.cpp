#include "resources/site/resource_pool.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.hpp"
#include "clients/proxmox/replies.hpp"
#include "clients/proxmox/site.hpp"

namespace slipway::site {

using engine::Action;

std::string ResourcePool::marker() const {
  return fmt::format("Made by slipway for the fleet {}", context_.fleet.name);
}

Value ResourcePool::find() const {
  const Value pools = proxmox::get_rows(context_.proxmox, "/pools", "poolid");
  for (const Value& pool : pools.items()) {
    if (pool["poolid"].text() == address().name) return pool;
  }
  return {};
}

Finding ResourcePool::examine_wanted() {
  const std::string& name = address().name;
  const Value in_use = Value::map({{"inUse", true}});
  if (const Value live = find(); !live.is_null()) {
    if (trim(live["comment"].text()) != marker()) {
      return record().is_null() ? Finding() : let_go("the pool is someone else's");
    }
    if (record() == in_use) return {};
    return change(Action::update, "slipway made it, and has yet to record that for this cluster",
                  [this, in_use] { remember(in_use); });
  }
  const auto held = proxmox::privileges_at(context_.proxmox, "/pool/" + name);
  if (!held.contains("Pool.Audit")) {
    return warning(
        fmt::format("without Pool.Audit on /pool/{} the token cannot see whether that "
                    "pool exists, and slipway does not create it",
                    name));
  }
  if (!held.contains("Pool.Allocate")) {
    return refusal(fmt::format("the pool {0} does not exist, and the token lacks Pool.Allocate on "
                               "/pool/{0}",
                               name),
                   fmt::format("run `pveum pool add {}`, or grant that privilege", name));
  }
  return change(Action::create, "not in Proxmox", [this, in_use] {
    remember(in_use);
    context_.proxmox.post("/pools", {{"poolid", address().name}, {"comment", marker()}});
  });
}

Finding ResourcePool::examine_unwanted() {
  const Value live = find();
  if (live.is_null()) {
    const std::string path = "/pool/" + address().name;
    if (proxmox::privileges_at(context_.proxmox, path).contains("Pool.Audit")) return let_go();
    throw Error(fmt::format("the token lacks Pool.Audit on {}", path), "grant that privilege");
  }
  if (trim(live["comment"].text()) != marker()) return let_go("the pool is someone else's");
  const std::vector<std::string> users = other_users();
  return change(Action::remove,
                users.empty() ? "no longer wanted" : "it stays for " + join(users, ", "),
                [this] { remove_if_unused(); });
}

void ResourcePool::remove_if_unused() {
  if (!leave_as_last_user()) return;
  const std::string& name = address().name;
  const Value pool = proxmox::get_rows(context_.proxmox, "/pools", "poolid", {{"poolid", name}});
  const Value grants = proxmox::get_rows(context_.proxmox, "/access/acl", "path");
  // Deleting a pool also deletes the permissions on it, perhaps the operator's own.
  const bool has_grants = std::ranges::any_of(
      grants.items(), [&](const Value& grant) { return grant["path"].text() == "/pool/" + name; });
  if (!has_grants && pool[std::size_t{0}]["members"].empty()) {
    context_.proxmox.remove("/pools", {{"poolid", name}});
    return;
  }
  note_ = fmt::format("kept, as it has {} that slipway did not add",
                      has_grants ? "permissions" : "members");
  forget();
}

}  // namespace slipway::site
