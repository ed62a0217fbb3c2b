#pragma once

#include "node/graph/roster.hpp"

namespace slipway::talos {

/// Talos tells how an upgrade is going only while its kubelets have certificates.
engine::Diff check_cert_approver(const node::Roster& roster);
/// The Image Factory has each version and extension.
engine::Diff check_factory(Workspace& workspace, const std::vector<fleet::WantedNode>& specs);
/// Workload isolation, which comes with the contract 1.14, ends the kubelet's own iSCSI mounts.
engine::Diff check_isolation(const node::Roster& roster);

/// If a talosctl as new as the nodes is on the PATH, what it thinks of the configs that patches
/// shape. Only warnings, since the node has the last word.
engine::Diff check_with_talosctl(Workspace& workspace, const node::Roster& roster);

}  // namespace slipway::talos
