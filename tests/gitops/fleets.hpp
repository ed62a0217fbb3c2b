#pragma once

#include <string>
#include <vector>

#include "fleet/load/load.hpp"
#include "gitops/platform.hpp"
#include "gitops/tree.hpp"

// Parts of fleets, in flow YAML.
#define OWN "chart: {repo: 'https://charts.example.net', name: x, version: 1.0.0}"
#define NFS "server: nas.example.net, path: /x"
#define HUB "{clusters: {top: {network: {subnet: 10.0.2.0/24}, controlPlane: {count: 1}}}}"
#define K3S "distribution: k3s, template: 9000"

namespace slipway::gitops {

std::vector<std::string> example_names();
fleet::Fleet example(const std::string& name);
/// fleets/everything.yaml.
fleet::Fleet everything();
/// The examples, then that.
std::vector<fleet::Fleet> all_fleets();

/// A fleet under Argo CD whose cluster `lab` has three workers. Each argument is flow YAML, merged
/// into the cluster's components, the cluster and the top level.
std::string fleet_text(const std::string& components, const std::string& cluster = "{}",
                       const std::string& top = "{}");
/// With paths relative to fleets/.
fleet::Fleet load_sample(const std::string& text, const fleet::LoadOptions& options = {});
fleet::Fleet sample(const std::string& components, const std::string& cluster = "{}",
                    const std::string& top = "{}");

std::vector<Diagnostic> problems_of(const std::string& text);

Platform platform_of(const fleet::Fleet& fleet, const std::string& cluster = "lab");
/// Throws if there is none.
Unit unit_of(const Platform& platform, const std::string& name);

/// Those of each YAML file whose path starts so.
std::vector<Value> objects_in(const Tree& tree, const std::string& prefix = "generated/");
/// Throws unless there is exactly one.
Value object_in(const Tree& tree, const std::string& kind, const std::string& name,
                const std::string& prefix = "generated/");

}  // namespace slipway::gitops
