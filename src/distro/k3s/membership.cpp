#include "distro/k3s/membership.hpp"

namespace slipway::k3s {

Membership::Membership(K3sGuest& guest)
    : Resource({guest.cluster().name(), "etcd", guest.name()}), guest_(guest) {}

engine::Outcome Membership::act(const engine::ReportTransfer& /*report*/) {
  if (const auto why = guest_.why_not_voting()) return guest_.await({"it to join etcd", *why});
  return engine::Done{"a voter"};
}

}  // namespace slipway::k3s
