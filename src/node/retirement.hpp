#pragma once

#include <optional>
#include <string>
#include <vector>

#include "node/drain.hpp"
#include "node/health.hpp"
#include "node/storage/evacuation.hpp"

namespace slipway::node {

/// A node leaves a cluster that lives on: it is drained, leaves etcd, and loses its machine and its
/// Node. Its record goes last, or gives way to its successor's.
class Retirement : public engine::Resource {
 public:
  struct Terms {
    std::string reason;
    std::vector<std::string> fields = {};
    bool is_asked_by_name = false;
    /// It exists only during this run, so its going disrupts nothing that was there before.
    bool is_stand_in = false;
  };

  engine::Observation observe() override;
  engine::Outcome act(const engine::ReportTransfer& report) final;

 protected:
  Retirement(LiveCluster& cluster, machine::Machine& machine, Terms terms);

  // The share of each kind of machine.

  [[nodiscard]] virtual bool may_have_joined() const = 0;
  [[nodiscard]] virtual bool has_successor() const = 0;
  /// The next move toward the machine holding nothing of the cluster.
  virtual engine::Outcome dispose() = 0;
  /// Commits that the node has gone.
  virtual void forget() = 0;

  [[nodiscard]] stake::Files files() const;

  LiveCluster& cluster_;
  Terms terms_;
  stake::Watch stake_;

 private:
  std::optional<engine::Outcome> withdraw();
  [[nodiscard]] bool may_be_joining_unseen() const;
  std::optional<engine::Waiting> evacuate();
  std::optional<engine::Waiting> let_storage_forget(std::string& remark);
  void delete_node_object();

  machine::Machine& machine_;
  Drain drain_;
  Evacuation evacuation_;
  bool is_drained_ = false;
  std::optional<Duration> forgetting_since_;
};

}  // namespace slipway::node
