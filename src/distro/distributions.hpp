#pragma once

#include <memory>

#include "node/cluster/etcd.hpp"
#include "node/graph/cluster_graph.hpp"

namespace slipway::distro {

const node::Etcd* etcd_of(fleet::Distribution distribution);

/// Null for kubeadm. `position` counts the clusters that come before this one in the run.
std::unique_ptr<node::Distribution> distribution_of(const node::GraphParts& parts,
                                                    node::Roster& roster, std::size_t position);

}  // namespace slipway::distro
