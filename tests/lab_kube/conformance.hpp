#pragma once

// The suite that both backends must pass. Its parts share one cluster, as a real one is slow to
// start.

#include "tests/lab_kube/testbed.hpp"

namespace slipway::lab::kube {

/// These need only a cluster that serves at the testbed's address 1.
void check_objects(Testbed& bed);
void check_server_side_apply(Testbed& bed);
void check_errors(Testbed& bed);
void check_custom_resources(Testbed& bed);
void check_authentication(Testbed& bed);
void check_token_review(Testbed& bed);
void check_unserved_webhook(Testbed& bed);
void check_claims(Testbed& bed);

/// Replaces the cluster's kubelets with so many that each reads only its own Node and pods.
void check_many_nodes(Testbed& bed, Cluster& cluster);

}  // namespace slipway::lab::kube
