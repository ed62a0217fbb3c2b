#pragma once

#include <functional>
#include <string>

#include "machine/vm/vm.hpp"

namespace slipway::vm {

/// A first-boot ISO is on the image storage before its VM is made.
class SeedUpload final : public engine::Resource {
 public:
  SeedUpload(Vm& vm, std::function<Secret()> make_iso);

  engine::Observation observe() override { return vm_.observe(); }
  engine::Observation survey() override { return {}; }
  /// The plan shows the VM, which this is a part of.
  [[nodiscard]] engine::Diff diff() const override { return {}; }
  engine::Outcome act(const engine::ReportTransfer& report) override;

 private:
  Vm& vm_;
  std::function<Secret()> make_iso_;
  bool has_uploaded_ = false;
};

/// Once a node has joined, its ISOs are ejected, as a VM whose ISO is missing does not start, and
/// the first-boot one is deleted, as it holds secrets.
class MediaCleanup final : public engine::Resource {
 public:
  MediaCleanup(const std::string& cluster, Vm& vm);

  engine::Observation observe() override;
  engine::Observation survey() override { return {}; }
  [[nodiscard]] engine::Diff diff() const override;
  engine::Outcome act(const engine::ReportTransfer& report) override;

 private:
  [[nodiscard]] bool has_media() const;

  Vm& vm_;
};

}  // namespace slipway::vm
