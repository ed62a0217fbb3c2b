#pragma once

// What a cluster's document holds for its nodes:
//
//   id, secrets       its identity, and the Talos secrets bundle
//   init              {node, uuid, done}: the one VM that may start etcd
//   kubernetes        the version that every node has reached; kubernetesTarget while moving on
//   nodes.<name>      a NodeState, and under `vm` its VmRecord
//   importing, restoring   set until that command has finished
//
// Other keys are private to the one check or step that writes them.

#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "resources/node/node_state.hpp"
#include "resources/vm/journal.hpp"
#include "state/document.hpp"

namespace slipway::node {

/// Until begin(), changes are a draft, so a plan that is not approved leaves no trace. Safe to use
/// from any thread.
class ClusterState final : public vm::Journal {
 public:
  using Edit = std::function<void(Value&)>;

  explicit ClusterState(state::Document& document);

  /// Stores the draft, with every assignment in one write.
  void begin();
  [[nodiscard]] state::Document& document() const { return document_; }

  [[nodiscard]] Value get(std::initializer_list<std::string_view> path) const;
  void edit(const Edit& change);
  void commit(const Edit& change);
  void fence() { document_.fence(); }

  /// All false and empty for a node that state does not know.
  [[nodiscard]] NodeState node(const std::string& name) const;
  [[nodiscard]] std::map<std::string, NodeState> nodes() const;
  /// As edit() and commit(), for one member.
  template <typename Member>
  void note_for(const std::string& name, Member NodeState::* member,
                const std::type_identity_t<Member>& value) {
    edit(changing(name, [&](NodeState& node) { node.*member = value; }));
  }
  template <typename Member>
  void commit_for(const std::string& name, Member NodeState::* member,
                  const std::type_identity_t<Member>& value) {
    commit(changing(name, [&](NodeState& node) { node.*member = value; }));
  }
  /// For an edit that also changes other things.
  static Edit changing(const std::string& name, std::function<void(NodeState&)> change);
  /// Leaves nothing of the node, but its successor's record if it has one.
  static Edit forgetting(const std::string& name,
                         const std::optional<vm::VmRecord>& successor = {});

  [[nodiscard]] std::vector<vm::VmRecord> records() const;
  [[nodiscard]] std::optional<vm::VmRecord> record(const std::string& name) const;
  [[nodiscard]] bool is_initialised() const { return get({"init", "done"}).is_true(); }
  [[nodiscard]] bool has_joined(const std::string& name) const { return node(name).has_joined; }
  /// The name of its Node and its etcd member. An imported node keeps its own until it is replaced.
  [[nodiscard]] std::string hostname_of(const std::string& name) const;

  void note(const vm::VmRecord& record) override;
  void commit(const vm::VmRecord& record) override;

 private:
  state::Document& document_;
  mutable std::mutex draft_mutex_;
  std::optional<Value> draft_;
};

}  // namespace slipway::node
