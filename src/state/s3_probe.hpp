#pragma once

#include <string>

#include "clients/s3/bucket.hpp"

namespace slipway::state {

/// How a store that does honour conditional writes departs from AWS.
struct S3Habits {
  /// Some versions of Ceph match an ETag only without its quotes.
  bool wants_bare_etags = false;
  /// If-Match on a missing key writes it.
  bool if_match_creates = false;

  [[nodiscard]] Headers if_match(const std::string& etag) const;
};

/// Tries conditional writes on a scratch key under the prefix, and throws if the store refuses or
/// ignores them, since every run would then think that it holds the lock.
S3Habits probe_conditional_writes(s3::Bucket& bucket, const std::string& prefix, Clock& clock);

}  // namespace slipway::state
