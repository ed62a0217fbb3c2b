#pragma once

// Local state lives in a folder that git ignores, so a clean or a fresh clone loses it. A second
// copy of each cluster's document is kept elsewhere, with the shared document beside it, in a
// folder named `<cluster>.<id>`: names repeat, and one cluster's keys must not replace another's.

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/value.hpp"

namespace slipway::state {

class Repository;

/// Of two documents with the same `id`, the one with the higher `serial` is the newer.
std::int64_t serial_of(const Value& data);

/// Safe to use from any thread.
class Copies {
 public:
  explicit Copies(Repository& repository) : repository_(repository) {}

  /// Until this is called there are none. `on_failure` hears of the first that cannot be written.
  void keep_in(std::string folder, std::function<void(const Error&)> on_failure);

  /// The ids of the clusters of that name that have a copy.
  [[nodiscard]] std::vector<std::string> ids(const std::string& cluster) const;
  [[nodiscard]] std::string folder_of(const std::string& cluster, const std::string& id) const;
  /// -1 if there is no such copy, or the key does not open it.
  std::int64_t serial(const std::string& cluster, const std::string& id);

  /// Follows a write of the cluster's document, unless the copy is newer. The copy goes when the
  /// document does, or moves to a bucket.
  void update(const std::string& cluster, const Value& before, const Value& after);

 private:
  Repository& repository_;
  std::string folder_;
  std::function<void(const Error&)> on_failure_;
  std::mutex mutex_;
  /// By folder, from the first update on.
  std::map<std::string, std::int64_t> serials_;
};

}  // namespace slipway::state
