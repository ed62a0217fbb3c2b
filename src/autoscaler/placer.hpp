#pragma once

#include <map>
#include <optional>
#include <string>

#include "autoscaler/provider_context.hpp"

namespace slipway::autoscaler {

/// Gives wanted instances a host, a VMID and addresses, or fails them. One thread at a time.
class Placer {
 public:
  void place(ProviderContext& context);

 private:
  class Round;

  /// The next choice starts after the last, so that what has just been freed, or has just
  /// failed, is the last to be used again.
  int last_vmid_ = 0;
  std::map<Cidr, Ipv4> last_address_;
};

bool awaits_placement(const Instance& instance);

/// An on-demand NIC's MAC ends in its static address. So neighbours' ARP caches stay true when an
/// address is used again, and the VM alone tells which addresses it holds.
std::optional<Ipv4> address_in_mac(const std::string& mac);

}  // namespace slipway::autoscaler
