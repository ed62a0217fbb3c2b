#pragma once

// The Secrets that a cluster's objects name. They reach the manager through its API, never git.

#include <map>
#include <string>
#include <vector>

#include "gitops/capi/groups.hpp"
#include "nodeconfig/talos/secrets.hpp"

namespace slipway::capi {

struct SecretData {
  std::string name;
  std::map<std::string, Secret> keys;
};

/// What only a run with credentials can supply.
struct Access {
  const nodeconfig::TalosSecrets& secrets;
  std::string token_id;
  Secret token_secret;
  fleet::ReadSecret read_secret;
  std::vector<Secret> ssh_keys = {};
};

/// The Proxmox token comes last: without it nothing starts, so Cluster API never finds a CA or a
/// join config missing.
std::vector<SecretData> secrets_for(const fleet::Fleet& fleet, const fleet::Cluster& cluster,
                                    const Access& access);

}  // namespace slipway::capi
