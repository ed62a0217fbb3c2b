#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "delivery/ledger.hpp"
#include "delivery/target.hpp"
#include "gitops/unit.hpp"

namespace slipway::delivery {

/// A program reads its variables, and most of its files, only when it starts. So when one of a
/// component's Secrets or ConfigMaps has changed, this restarts those of its workloads that use it.
class SecretReaders final : public InCluster {
 public:
  static constexpr const char* kind = "readers";
  /// What slipway is about to write itself, or nullopt while that is not known.
  using Coming = std::function<std::optional<std::vector<Value>>()>;

  /// `units` are all of the component's, the one with its secrets first.
  SecretReaders(state::Document& state, Target& target, std::vector<const gitops::Unit*> units,
                Coming coming);

  engine::Observation observe() override;
  engine::Outcome act(const engine::ReportTransfer& report) override;

 private:
  [[nodiscard]] std::vector<Value> workloads() const;

  Ledger ledger_;
  std::vector<const gitops::Unit*> units_;
  Coming coming_;
  /// By reference, the digest of what its readers started with, and of what it holds now.
  Value known_ = Value::map();
  Value current_;
  std::vector<Value> stale_;
};

}  // namespace slipway::delivery
