#pragma once

// What the engines leave to real programs. Results are remembered for the life of the process.

#include <map>
#include <string>
#include <vector>

#include "lab/charts/chart.hpp"

namespace slipway::lab::charts {

/// Contents, by relative path.
using Files = std::map<std::string, std::string>;

struct Release {
  std::string name;
  std::string ns;
  /// YAML.
  std::string values;
  std::string kubernetes_version;
};

/// `helm template`: hooks included, tests and the `crds/` folder not. Throws Error in helm's words.
std::vector<Value> render(const Chart& chart, const Release& release);
/// The same for a chart in that folder of the files, with its `crds/`.
std::vector<Value> render(const Files& files, const std::string& folder, const Release& release);

/// `kubectl kustomize` of that folder. Throws Error, also for a base outside the files.
std::vector<Value> kustomize(const Files& files, const std::string& folder);

}  // namespace slipway::lab::charts
