#pragma once

#include <optional>
#include <string>
#include <vector>

#include "delivery/graph/delivery.hpp"
#include "gitops/declared.hpp"
#include "stake/stake.hpp"

namespace slipway::delivery {

/// What engines will do to one cluster of the fleet file on reading the rendered tree, judged as if
/// slipway did it itself. After the push it would be too late. The rules for storage are here also
/// for a cluster that has no engine.
class PushReview {
 public:
  /// `chosen` are the clusters that this run converges, which need not include this one.
  PushReview(Delivery& delivery, const std::string& cluster, std::vector<std::string> chosen);

  /// `push` is the cluster's change, or null if git has its files already. Losses are added to it.
  engine::Diff run(engine::Change* push);

 private:
  [[nodiscard]] std::optional<gitops::Declared> before(const std::string& unit) const;
  [[nodiscard]] std::optional<gitops::Declared> after(const std::string& unit) const;
  [[nodiscard]] bool is_altered(const std::string& unit) const;
  void refuse_unless_chosen(const std::string& cluster, const std::string& what);

  void check_engines();
  void check_storage(const gitops::Unit& unit);
  void check_nodes();
  void check_extra(const LiveRoot& root, const gitops::Handover& handover);
  void find_moves(const LiveRoot& root);
  void review_unit(const std::string& name, engine::Change& push);
  [[nodiscard]] std::optional<std::vector<Value>> objects_of(const gitops::Unit& unit,
                                                             fleet::Engine engine);
  void check_ownership(const gitops::Unit& unit, const std::vector<Value>& objects);

  Delivery& delivery_;
  const fleet::Fleet& fleet_;
  std::string name_;
  std::vector<std::string> chosen_;
  const gitops::Platform& platform_;
  Target& target_;
  state::Document& state_;
  /// Without this run's draft.
  node::ClusterRecord applied_;
  /// What the push replaces, and the units whose files differ from it.
  gitops::Tree earlier_;
  std::vector<std::string> reached_;
  std::optional<stake::Survey> survey_;
  engine::Diff findings_;
};

}  // namespace slipway::delivery
