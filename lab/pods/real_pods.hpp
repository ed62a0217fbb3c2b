#pragma once

// Other projects' own programs, run in the pods of their own charts. data/programs.yaml lists them.

#include <map>
#include <memory>
#include <string>

#include "lab/kube/controller.hpp"

namespace slipway::lab::pods {

/// What `--real` names, each by name with its absolute path.
struct RealParts {
  std::map<std::string, std::string> programs = {};
  /// Archives, as `helm pull` gives them.
  std::map<std::string, std::string> charts = {};
  /// The manifests of Cluster API's providers, as their releases name them.
  std::map<std::string, std::string> components = {};

  /// Takes NAME=PATH. Throws Error (bad_input).
  void add(const std::string& assignment);
  /// Throws Error (bad_input) if a program lacks its chart.
  void check() const;
  [[nodiscard]] bool empty() const {
    return programs.empty() && charts.empty() && components.empty();
  }
};

/// Runs them in one cluster, and makes their Services lead to them. `ca` stands for the public CAs.
/// It needs the lab's namespaces.
std::unique_ptr<kube::Controller> make_real_pods(std::map<std::string, std::string> programs,
                                                 std::string ca);

}  // namespace slipway::lab::pods
