#pragma once

#include <string>

#include "base/error.hpp"
#include "base/rpc.hpp"

namespace slipway {

/// A gRPC status other than `ok`.
class RpcRefusal : public Error {
 public:
  RpcRefusal(RpcCode code, const std::string& message) : Error(message), code_(code) {}
  [[nodiscard]] RpcCode code() const { return code_; }

 private:
  RpcCode code_;
};

}  // namespace slipway
