#include "resources/k3s/membership.hpp"

namespace slipway::k3s {

Membership::Membership(Machine& machine)
    : Resource({machine.cluster().name(), "etcd", machine.name()}), machine_(machine) {}

engine::Outcome Membership::act(const engine::ReportTransfer& /*report*/) {
  if (const auto why = machine_.why_not_voting()) return machine_.await({"it to join etcd", *why});
  return engine::Done{"a voter"};
}

}  // namespace slipway::k3s
