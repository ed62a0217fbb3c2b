#pragma once

#include <string>
#include <vector>

#include "resources/site/recorded.hpp"

namespace slipway::site {

/// A few objects inside the cluster by which something outside reaches it.
class ClusterObjects final : public Recorded {
 public:
  static constexpr const char* kind = "cluster-access";

  /// Without objects, those that were made are removed.
  ClusterObjects(const Context& context, const std::string& name, std::vector<Value> objects = {},
                 std::string purpose = {});

 private:
  Finding examine_wanted() override;
  Finding examine_unwanted() override;

  std::vector<Value> objects_;
  std::string purpose_;
};

}  // namespace slipway::site
