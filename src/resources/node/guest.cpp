#include "resources/node/guest.hpp"

namespace slipway::node {

bool Guest::learn_leased_address() {
  std::vector<Ipv4> leased = vm_.calls().guest_addresses(vm_.record().nics.at(vm::primary).mac);
  std::erase(leased, spec_.cluster.network.vip);
  if (leased.empty()) return false;
  if (leased.front() != vm_.record().address())
    vm_.note([&](vm::VmRecord& record) { record.nics.at(vm::primary).address = leased.front(); });
  return true;
}

}  // namespace slipway::node
