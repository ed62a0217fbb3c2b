#pragma once

// A cluster's Gateway and its routes, and the certificates that Ingresses get in the same way.

#include <string>
#include <vector>

#include "gitops/unit.hpp"
#include "platform/resolve.hpp"

namespace slipway::gitops {

/// The annotation by which cert-manager is asked for an object's certificates, and its value.
inline constexpr const char* issuer_key = "cert-manager.io/cluster-issuer";
inline constexpr const char* issuer_name = "letsencrypt";

/// For the objects and the listener that serve that host.
std::string name_for_host(const std::string& host);
Probe certificate_probe(const std::string& namespace_name, const std::string& host);
/// Whether clients trust what that issuer, which may be null, gives.
bool is_trusted(const fleet::Component* issuer);

/// `definition` is the catalogue's `gateway`. With an issuer, each routed host gets a listener.
void add_gateway(Unit& unit, const fleet::Cluster& cluster, const Value& definition,
                 const std::vector<platform::ResolvedComponent>& components);
void add_route(Unit& unit, const fleet::Cluster& cluster, const platform::ServiceTarget& target);

}  // namespace slipway::gitops
