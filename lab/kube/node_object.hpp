#pragma once

// What a node writes to its Node object.

#include "base/clock.hpp"
#include "lab/kube/config.hpp"

namespace slipway::lab::kube {

/// The Node as a kubelet first creates it, without a status.
Value node_to_register(const Kubelet& kubelet);
/// Everything in a Node's status but its conditions.
Value node_facts(const Kubelet& kubelet);
void set_node_conditions(Value& status, bool has_network, Time now);
/// The Node with the labels, annotations, taints and cordon that the node's config asks for.
/// Like Talos, it notes in annotations what it has set, and changes or removes nothing else.
Value with_node_settings(Value node, const Kubelet& kubelet);

}  // namespace slipway::lab::kube
