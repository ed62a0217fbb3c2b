#pragma once

#include <set>
#include <string>
#include <vector>

#include "delivery/ledger.hpp"
#include "delivery/target.hpp"

namespace slipway::delivery {

/// What an engine has of one cluster, whatever the fleet file now says.
class LiveRoot {
 public:
  /// `record` is a RootHandover's.
  LiveRoot(std::string cluster, Delivered record, Target& host)
      : cluster_(std::move(cluster)), record_(std::move(record)), host_(host) {}

  [[nodiscard]] const std::string& cluster() const { return cluster_; }
  [[nodiscard]] Target& host() const { return host_; }
  [[nodiscard]] bool is_flux() const { return record_.engine == fleet::Engine::flux; }
  /// "Flux on hub".
  [[nodiscard]] std::string title() const;

  /// Those of these units for which it has an Application or Kustomization.
  [[nodiscard]] std::set<std::string> holds(const std::set<std::string>& units) const;
  /// That object, or null.
  [[nodiscard]] Value declaration_of(const std::string& unit) const;
  /// The same after whatever comes with it, such as a HelmRelease.
  [[nodiscard]] std::vector<Value> objects_of(const std::string& unit) const;
  /// Whether the root would make the unit's objects again if they were deleted.
  [[nodiscard]] bool declares(const std::string& unit) const;

 private:
  [[nodiscard]] Value declaration_named(const std::string& name) const;

  std::string cluster_;
  Delivered record_;
  Target& host_;
};

/// The names of the objects that an Application or Kustomization has from git.
std::vector<Value> applied_by(const Value& declaration);
/// Of an Application, a GitRepository or a Kustomization: where in git it reads.
Value place_read_by(const Value& object);
/// Deletes an engine's object, and nothing that this has installed.
void orphan(kube::Client& kube, const Value& object);

}  // namespace slipway::delivery
