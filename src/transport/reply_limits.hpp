#pragma once

#include "base/size.hpp"

namespace slipway::transport {

/// The most that is taken from a server before the call fails.
struct ReplyLimits {
  /// An API's answer.
  Bytes document = 64 * mib;
  /// What may be an etcd snapshot or a backup: a gRPC stream, or the answer to a request that
  /// accepts application/octet-stream.
  Bytes object = 12 * gib;
  /// An image, which goes to a file.
  Bytes download = 32 * gib;
};

}  // namespace slipway::transport
