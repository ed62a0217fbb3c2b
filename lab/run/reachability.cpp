#include "lab/run/reachability.hpp"

#include "lab/run/namespaces.hpp"

namespace slipway::lab {
namespace {

/// Time for a server's last replies and its goodbyes to get out.
constexpr Duration linger = 2s;

}  // namespace

Reachability::Reachability() : is_possible_(allow_listening_anywhere()) {}

void Reachability::update(const std::set<Cidr>& subnets, const std::set<Ipv4>& held, Duration now) {
  if (!is_possible_) return;
  for (const Ipv4 address : held) {
    if (address.is_loopback()) continue;
    if (last_held_.insert_or_assign(address, now).second) add_route(Route::local, {address});
  }
  for (const Cidr& subnet : subnets) {
    if (subnet.address.is_loopback()) continue;
    if (subnets_.insert(subnet).second) add_route(Route::unreachable, subnet);
  }
  std::erase_if(last_held_, [&](const auto& entry) {
    const bool has_gone = now - entry.second > linger;
    if (has_gone) remove_route(Route::local, {entry.first});
    return has_gone;
  });
}

}  // namespace slipway::lab
