#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "base/files.hpp"
#include "base/http.hpp"
#include "fleet/model/cluster.hpp"

namespace slipway::templates {

/// What it is called on a storage. Proxmox takes the format from the ending.
std::string file_name_of(const fleet::CloudImage& image);

/// A cloud image on this machine, for hosts that cannot fetch it. Safe to use from any thread.
class LocalImage {
 public:
  LocalImage(HttpTransport& http, fleet::CloudImage image)
      : http_(http), image_(std::move(image)) {}

  /// Fetches it once. Throws unless it has the stated checksum.
  std::string path(const std::function<bool(Bytes, Bytes)>& on_progress);

 private:
  HttpTransport& http_;
  fleet::CloudImage image_;
  std::mutex mutex_;
  std::unique_ptr<TempDir> folder_;
  std::string checksum_;
};

}  // namespace slipway::templates
