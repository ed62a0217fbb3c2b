#pragma once

#include <string>

#include "lab/services/service.hpp"

namespace slipway::lab {

struct MinioOptions {
  ServiceOptions listen = {};
  std::string access_key = "lab-access-key";
  /// At least eight characters.
  std::string secret_key = "lab-secret-key";
  /// Requests signed for another region are refused. Empty takes any.
  std::string region = "us-east-1";
};

/// A real MinIO with no buckets, ready when constructed.
class Minio : public Service {
 public:
  explicit Minio(MinioOptions options = {});

  [[nodiscard]] const MinioOptions& options() const { return options_; }

 private:
  MinioOptions options_;
};

}  // namespace slipway::lab
