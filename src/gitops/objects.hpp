#pragma once

// Builders of the Kubernetes objects that more than one file here needs.

#include <string>
#include <vector>

#include "fleet/model/fleet.hpp"
#include "gitops/unit.hpp"
#include "platform/resolve.hpp"

namespace slipway::gitops {

using platform::api_group_of;
using platform::argocd_watchdog;

/// The ServiceAccount, in a spoke's kube-system, that its hub acts as.
inline constexpr const char* hub_account = "slipway-hub";
inline constexpr const char* flux_prune_key = "kustomize.toolkit.fluxcd.io/prune";

/// An empty namespace is left out.
Value make_object(const std::string& api_version, const std::string& kind, const std::string& name,
                  const std::string& namespace_name = {});

/// Annotates it so that neither engine, nor Helm, deletes it.
void protect(Value& object);

/// The ExternalSecret or DopplerSecret for a Secret whose route is not the API.
Value store_object(const fleet::Fleet& fleet, const SecretNeed& need);

/// Keeps cluster-autoscaler from choosing a node to which a claimed volume is tied, for clusters
/// whose scale-downs no part of slipway carries out.
std::vector<Value> scale_down_guard();

/// A ServiceAccount in kube-system that administers the cluster, and a Secret for its token.
/// Deleting either revokes that.
std::vector<Value> admin_account_objects(const std::string& name);

/// Admission policies, with their bindings, that refuse these users the deletion of any namespace
/// or volume, and the garbage collector that of a component's claims. They cover what annotations
/// cannot reach, such as a user's chart under Argo CD.
std::vector<Value> deletion_guard(const std::vector<std::string>& users);

}  // namespace slipway::gitops
