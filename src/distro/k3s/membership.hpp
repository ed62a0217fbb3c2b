#pragma once

#include "distro/k3s/guest.hpp"

namespace slipway::k3s {

/// A new server votes in etcd, which takes one learner at a time. It need not be Ready for that.
class Membership final : public engine::Resource {
 public:
  explicit Membership(K3sGuest& guest);

  engine::Observation observe() override { return guest_.observe(); }
  engine::Observation survey() override { return {}; }
  /// The plan shows the node, which this is a part of.
  [[nodiscard]] engine::Diff diff() const override { return {}; }
  engine::Outcome act(const engine::ReportTransfer& report) override;

 private:
  K3sGuest& guest_;
};

}  // namespace slipway::k3s
