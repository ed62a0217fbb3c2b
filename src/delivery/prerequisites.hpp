// What components need before they start, besides Secrets.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "delivery/ledger.hpp"
#include "delivery/target.hpp"
#include "gitops/platform.hpp"

namespace slipway::delivery {

/// Those of all units, with their pod-security labels. They are never deleted.
class Namespaces final : public InCluster {
 public:
  /// Once an engine has taken over, the labels are its to change.
  Namespaces(Target& target, const gitops::Platform& platform, std::function<bool()> is_taken_over);

  engine::Observation observe() override;
  engine::Outcome act(const engine::ReportTransfer& report) override;

 private:
  std::map<std::string, Value> wanted_;
  std::function<bool()> is_taken_over_;
  std::vector<Value> missing_;
  std::vector<Value> unlabelled_;
};

/// Merge patches to objects that others create, each made once its object is there.
class Adjustments final : public InCluster {
 public:
  Adjustments(Target& target, const std::string& name, std::vector<Value> patches);

  engine::Observation observe() override;
  engine::Outcome act(const engine::ReportTransfer& report) override;

 private:
  std::vector<Value> patches_;
  std::vector<Value> due_;
  std::string absent_;
};

/// A password made once, and kept in the cluster's state at passwords.<name>.
class Password final : public engine::Resource {
 public:
  Password(const std::string& cluster, const std::string& name, state::Document& state)
      : Resource({cluster, "password", name}), state_(state) {}

  static std::optional<Secret> find(const state::Document& state, const std::string& name);

  engine::Observation observe() override;
  engine::Observation survey() override { return observe(); }
  [[nodiscard]] engine::Diff diff() const override;
  engine::Outcome act(const engine::ReportTransfer& report) override;

 private:
  state::Document& state_;
  bool exists_ = false;
};

}  // namespace slipway::delivery
