#pragma once

#include <optional>

#include "node/guest.hpp"
#include "node/relabelling.hpp"

namespace slipway::node {

/// A node is a working part of its cluster, with the labels and taints that only the Kubernetes
/// API can give it.
class Join final : public engine::Resource {
 public:
  explicit Join(Guest& guest);

  engine::Observation observe() override;
  engine::Observation survey() override;
  [[nodiscard]] engine::Diff diff() const override;
  engine::Outcome act(const engine::ReportTransfer& report) override;

 private:
  [[nodiscard]] Relabelling relabelling() const;

  Guest& guest_;
  std::optional<kube::Node> node_;
  bool was_seen_ = false;
  std::optional<std::string> remark_;
};

}  // namespace slipway::node
