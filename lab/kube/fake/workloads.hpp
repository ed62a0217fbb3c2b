#pragma once

#include "lab/kube/fake/server.hpp"

namespace slipway::lab::kube::fake {

/// One pass of the Deployment, ReplicaSet, StatefulSet, DaemonSet and Job controllers.
void run_workloads(Server& server);

}  // namespace slipway::lab::kube::fake
