#pragma once

#include <optional>
#include <string>
#include <vector>

#include "resources/node/drain.hpp"
#include "resources/node/evacuation.hpp"
#include "resources/node/health.hpp"
#include "resources/vm/succession.hpp"

namespace slipway::node {

/// A node leaves a cluster that lives on: it is drained, leaves etcd, and loses its VM and its
/// Node. Its record goes last, or gives way to its successor's.
class Retirement final : public engine::Resource {
 public:
  struct Terms {
    std::string reason;
    std::vector<std::string> fields = {};
    /// For a replacement: the record of the VM that is made next.
    std::optional<vm::VmRecord> successor = {};
    bool is_asked_by_name = false;
    /// It exists only during this run, so its going disrupts nothing that was there before.
    bool is_stand_in = false;
  };

  Retirement(Cluster& cluster, vm::Vm& vm, Terms terms);

  engine::Observation observe() override;
  engine::Observation survey() override;
  [[nodiscard]] engine::Diff diff() const override;
  engine::Outcome act(const engine::ReportTransfer& report) override;

 private:
  void observe_surroundings();
  [[nodiscard]] bool may_have_joined() const;
  [[nodiscard]] stake::Files files() const;
  std::optional<engine::Outcome> withdraw();
  std::optional<engine::Waiting> evacuate();
  std::optional<engine::Waiting> let_storage_forget(std::string& remark);
  void delete_node_object();

  Cluster& cluster_;
  vm::Vm& vm_;
  Terms terms_;
  std::optional<vm::Succession> succession_;
  std::vector<std::string> snapshots_;
  Drain drain_;
  Evacuation evacuation_;
  stake::Watch stake_;
  bool is_drained_ = false;
  std::optional<Duration> forgetting_since_;
};

}  // namespace slipway::node
