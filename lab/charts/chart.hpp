#pragma once

// Stand-in charts: see README.md.

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/value.hpp"

namespace slipway::lab::charts {

/// Set on a CRD whose real schema is too long for the annotation of a client-side apply.
inline constexpr std::string_view large_annotation = "lab.slipway.dev/large";

/// The header of each data file, by chart name.
const std::map<std::string, Value>& known_charts();

/// A chart as its project publishes it.
struct RealChart {
  Value metadata;
  std::vector<Value> folder_crds;
  std::string archive;

  /// Throws Error unless helm reads the file as a chart.
  static RealChart read(const std::string& path);
};

struct Chart {
  std::string name;
  std::string version;
  /// Null for a stand-in.
  std::shared_ptr<const RealChart> real = {};

  /// Chart.yaml.
  [[nodiscard]] Value metadata() const;
  /// What is in its `crds/` folder.
  [[nodiscard]] std::vector<Value> folder_crds() const;
  /// The .tgz, the same bytes each time.
  [[nodiscard]] std::string archive() const;
};

}  // namespace slipway::lab::charts
