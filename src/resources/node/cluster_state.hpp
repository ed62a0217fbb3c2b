#pragma once

// What a cluster's document holds for its nodes:
//
//   id, secrets       its identity, and the Talos secrets bundle
//   init              {node, uuid, done}: the one VM that may start etcd
//   kubernetes        the version that every node has reached; kubernetesTarget while moving on
//   nodes.<name>      vm: its VmRecord; configured, joined: what has been seen of it;
//                     roll, retiring, reboot, replace: work under way or asked for;
//                     kubernetes: its parts' versions during an upgrade; labels, taints: ours;
//                     hostname: an imported Node's own name; applied: a digest of its config;
//                     cordoned, draining, evicting, newDisks: see Drain, Evacuation,
//                     NewLonghornDisks
//   importing, restoring   set until that command has finished

#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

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

  /// One key of `nodes.<name>`. Setting null removes it.
  [[nodiscard]] Value of_node(const std::string& node, std::string_view key) const;
  void note_for(const std::string& node, std::string_view key, const Value& value);
  void commit_for(const std::string& node, std::string_view key, const Value& value);

  [[nodiscard]] std::vector<vm::VmRecord> records() const;
  [[nodiscard]] bool is_initialised() const { return get({"init", "done"}).is_true(); }
  [[nodiscard]] bool has_joined(const std::string& node) const {
    return of_node(node, "joined").is_true();
  }

  /// The name of its Node and its etcd member. An imported node keeps its own until it is replaced.
  [[nodiscard]] std::string hostname_of(const std::string& node) const;

  void note(const vm::VmRecord& record) override;
  void commit(const vm::VmRecord& record) override;

 private:
  state::Document& document_;
  mutable std::mutex draft_mutex_;
  std::optional<Value> draft_;
};

}  // namespace slipway::node
