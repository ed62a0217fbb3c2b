#pragma once

// What the controller refuses. Each check is given the other objects of the collection.

#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/value.hpp"

namespace slipway::lab::unifi {

/// what() is the controller's code, such as "api.err.VlanUsed".
class Refusal : public Error {
 public:
  explicit Refusal(const std::string& code, int status = 400)
      : Error("api.err." + code), status_(status) {}
  [[nodiscard]] int status() const { return status_; }

 private:
  int status_;
};

void check_network(const Value& network, const std::vector<Value>& others);
void check_route(const Value& route);
void check_record(const Value& record, const std::vector<Value>& others);

}  // namespace slipway::lab::unifi
