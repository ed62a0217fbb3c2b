#pragma once

#include <string>
#include <vector>

#include "fleet/load/load.hpp"

namespace slipway::fleet::sample {

/// A whole fleet file from the lines that matter to a test. A line that starts with `/` goes to
/// the top level, one with `+` is a further cluster, and any other goes into the cluster `a`.
/// Required keys that no line gives are added.
std::string file(const std::string& lines);

Fleet load(const std::string& lines, const LoadOptions& options = {});
Cluster cluster(const std::string& lines, const LoadOptions& options = {});

/// None when the text loads.
std::vector<Diagnostic> errors_in(const std::string& text, const LoadOptions& options = {},
                                  const std::string& path = "fleet.yaml");

struct Mistake {
  /// As for file(), with a `^` just before the place that the error must name.
  const char* lines;
  const char* problem;
  const char* hint = "";
};

/// Each must give exactly one error, with a hint.
void expect_refused(const std::vector<Mistake>& mistakes);

std::vector<std::string> texts(const IpRanges& ranges);

}  // namespace slipway::fleet::sample
