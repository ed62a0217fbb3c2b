#pragma once

#include <string>
#include <vector>

#include "delivery/ledger.hpp"
#include "delivery/target.hpp"

namespace slipway::delivery {

/// Has each node pull some images, once, through a pod that never runs anything in them. A kubelet
/// may later drop an image that nothing uses; that is not a change.
class PrePull final : public InCluster {
 public:
  static constexpr const char* kind = "images";
  static constexpr const char* name = "prePull";

  PrePull(state::Document& state, Target& target, std::vector<std::string> nodes,
          std::vector<std::string> images);

  engine::Observation observe() override;
  engine::Outcome act(const engine::ReportTransfer& report) override;

 private:
  /// What it waits for, or "" once the node has every image.
  std::string pull_on(const std::string& node);
  [[nodiscard]] Value pod_for(const std::string& node) const;
  void remove_pod(const Value& live);

  Ledger ledger_;
  std::vector<std::string> nodes_;
  std::vector<std::string> images_;
  /// The uid of each Node that has yet to pull, by name; "" if it has not joined.
  std::map<std::string, std::string> lacking_;
  std::vector<Value> pods_;
};

}  // namespace slipway::delivery
