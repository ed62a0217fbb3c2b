#pragma once

#include <string>
#include <vector>

#include "lab/run/fleet_text.hpp"
#include "lab/scenario/scenario.hpp"

namespace slipway::lab {

/// The lab's copy of a fleet's folder. Every path that slipway would write to, or read a secret
/// from, leads into the copy, even where the original's leads elsewhere.
class FleetCopy {
 public:
  /// Copies into `scratch`/repo, with the file as fleet.yaml and `ca` in each `tls.ca` file.
  FleetCopy(const std::string& file, const std::string& scratch, const std::string& ca);

  /// Where the git repository starts.
  [[nodiscard]] const std::string& repository() const { return repository_; }
  /// Where fleet.yaml is: below that when `gitops.path` says so.
  [[nodiscard]] const std::string& folder() const { return folder_; }
  /// False if the folder was too large to copy whole.
  [[nodiscard]] bool is_complete() const { return is_complete_; }

  /// Writes the secret files, and makes pins and checksums fit the lab's certificate and images.
  /// Returns the secret files' paths from the repository's root.
  std::vector<std::string> adopt(const Scenario& scenario, const std::string& fingerprint);

 private:
  void rewrite(const ScalarRule& rule);

  std::string text_;
  std::string repository_;
  std::string folder_;
  bool is_complete_ = true;
};

}  // namespace slipway::lab
