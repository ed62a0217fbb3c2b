#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "base/http.hpp"
#include "lab/charts/chart.hpp"

namespace slipway::lab::charts {

/// Every chart repository that a fleet can reach. Safe from any thread.
class Repositories {
 public:
  /// Publishes each known chart, and the versions and charts that the fleet names: at their own
  /// repositories, or with `mirrors.charts` only there. `fleet` is what `slipway validate --json`
  /// prints. It may be called again with an edited one.
  void publish(const Value& fleet);
  /// From now on, the archive at `path` is the only version of that chart that gets published.
  void replace(const std::string& name, const std::string& path);
  /// Also publishes everything here, now and later.
  void add_mirror(const std::string& url);

  /// As in "https://quay.io".
  [[nodiscard]] std::set<std::string> origins() const;
  /// Answers as a Helm repository or an OCI registry, whichever the URL's path lies in.
  [[nodiscard]] HttpResponse handle(const HttpRequest& request) const;
  /// For an engine. `version` may be a range. Throws Error unless it is published there.
  [[nodiscard]] Chart find(const std::string& repository, const std::string& name,
                           const std::string& version) const;

 private:
  /// By name, then by version.
  using Index = std::map<std::string, std::map<std::string, Chart>>;

  [[nodiscard]] std::map<std::string, Index> indexes() const;

  mutable std::mutex mutex_;
  /// By URL, with no final slash.
  std::map<std::string, Index> publishers_;
  std::set<std::string> mirrors_;
  std::map<std::string, std::shared_ptr<const RealChart>> real_;
  bool is_offline_ = false;
};

}  // namespace slipway::lab::charts
