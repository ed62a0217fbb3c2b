#pragma once

// What a k3s cluster needs besides its nodes, in the order that it gets them.

#include <string>

#include "distro/k3s/guest.hpp"
#include "engine/resource.hpp"
#include "secrets/resolver.hpp"

namespace slipway::k3s {

/// The one server whose ISO says `cluster-init` has started etcd. From then on every ISO says to
/// join, that server's successor's too.
class Founding final : public engine::Resource {
 public:
  explicit Founding(K3sGuest& founder);

  engine::Observation observe() override { return founder_.observe(); }
  engine::Observation survey() override { return {}; }
  [[nodiscard]] engine::Diff diff() const override;
  engine::Outcome act(const engine::ReportTransfer& report) override;

 private:
  K3sGuest& founder_;
};

/// kube-vip is in the cluster. It is only ever created, so what the user does to it stays.
class KubeVip final : public engine::Resource {
 public:
  KubeVip(node::LiveCluster& cluster, const fleet::Cluster& spec);

  engine::Observation observe() override;
  engine::Observation survey() override { return observe(); }
  [[nodiscard]] engine::Diff diff() const override;
  engine::Outcome act(const engine::ReportTransfer& report) override;

 private:
  node::LiveCluster& cluster_;
  const fleet::Cluster& spec_;
  bool is_missing_ = false;
  std::string outage_;
};

/// The servers know where `backups` is, and its bucket takes writes. k3s does the rest.
class SnapshotStore final : public engine::Resource {
 public:
  SnapshotStore(node::LiveCluster& cluster, const fleet::Fleet& fleet, const fleet::Cluster& spec,
                secrets::Resolver& secrets);

  /// Whether there is anything to keep true, or to take away.
  static bool is_needed(const node::LiveCluster& cluster, const fleet::Fleet& fleet);

  engine::Observation observe() override;
  engine::Observation survey() override { return observe(); }
  [[nodiscard]] engine::Diff diff() const override;
  engine::Outcome act(const engine::ReportTransfer& report) override;

 private:
  node::LiveCluster& cluster_;
  const fleet::Fleet& fleet_;
  const fleet::Cluster& spec_;
  secrets::Resolver& secrets_;
  /// Each is null where there is none.
  Value wanted_;
  Value live_;
};

}  // namespace slipway::k3s
