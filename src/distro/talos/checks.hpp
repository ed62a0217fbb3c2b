#pragma once

#include "node/graph/roster.hpp"

namespace slipway::talos {

/// Talos tells how an upgrade is going only while its kubelets have certificates.
engine::Diff check_cert_approver(const node::Roster& roster);
/// The Image Factory has each version and extension.
engine::Diff check_factory(Workspace& workspace, const std::vector<fleet::WantedNode>& specs);
/// If talosctl is on the PATH, what it thinks of the configs that patches shape. Only warnings,
/// since it may be older than the nodes.
engine::Diff check_with_talosctl(Workspace& workspace, const node::Roster& roster);

}  // namespace slipway::talos
