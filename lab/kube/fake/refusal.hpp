#pragma once

// The API server's errors, in its own words.

#include <string>

#include "lab/kube/api.hpp"
#include "lab/kube/fake/kinds.hpp"

namespace slipway::lab::kube::fake {

class Refusal : public ApiError {
 public:
  Refusal(int status, std::string reason, const std::string& message, Value details = {})
      : ApiError(status, std::move(reason), message), details_(std::move(details)) {}
  /// With a Status object as its body.
  [[nodiscard]] ApiReply reply() const;

 private:
  Value details_;
};

Refusal bad_request(const std::string& message);
Refusal not_found(const Kind& kind, const std::string& name);
Refusal forbidden(const Kind& kind, const std::string& name, const std::string& why);
Refusal conflict(const Kind& kind, const std::string& name, const std::string& why);
Refusal invalid(const Kind& kind, const std::string& name, const std::string& why);

}  // namespace slipway::lab::kube::fake
