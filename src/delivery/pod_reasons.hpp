// Why pods do not run, in Kubernetes' own words. Each gives "" when it finds no reason.
#pragma once

#include <string>

#include "base/value.hpp"
#include "clients/kube/client.hpp"

namespace slipway::delivery {

std::string reason_of_pod(kube::Client& kube, const Value& pod);
/// For a Deployment, DaemonSet, StatefulSet or Job: a pod's reason, or why it has no pod.
std::string reason_in_pods(kube::Client& kube, const Value& workload);

}  // namespace slipway::delivery
