#pragma once

#include <map>
#include <set>

#include "base/clock.hpp"
#include "base/ipv4.hpp"

namespace slipway::lab {

/// Inside the namespaces every address is local, so one that nobody holds would refuse connections
/// as a live machine does. This makes it "no route to host" instead, as on a real network.
class Reachability {
 public:
  Reachability();

  /// Within the subnets, only the held addresses answer.
  void update(const std::set<Cidr>& subnets, const std::set<Ipv4>& held, Duration now);

 private:
  bool is_possible_;
  std::set<Cidr> subnets_;
  std::map<Ipv4, Duration> last_held_;
};

}  // namespace slipway::lab
