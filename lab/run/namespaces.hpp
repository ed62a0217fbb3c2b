#pragma once

#include <map>
#include <string>

#include "base/ipv4.hpp"

namespace slipway::lab {

/// Moves this process, which must have no threads, into a network where every IPv4 address is its
/// own and nothing leads out, with `scratch`/hosts as its only source of names. Its next child is
/// process 1. Throws Error, with the cause alone, where the system does not allow that.
void enter_namespaces(const std::string& scratch);

/// For process 1: makes /proc show the lab's processes, where the system allows it.
void mount_own_proc();

/// Changes what names resolve to inside.
void write_hosts(const std::string& scratch, const std::map<std::string, Ipv4>& names);

enum class Route { local, unreachable };

// Only ever for use inside the namespaces.
void add_route(Route kind, const Cidr& destination);
void remove_route(Route kind, const Cidr& destination);
/// Lets a server listen on an address that is unreachable as yet. False where that is not allowed.
bool allow_listening_anywhere();

}  // namespace slipway::lab
