#include "resources/node/cluster_state.hpp"

namespace slipway::node {

ClusterState::ClusterState(state::Document& document)
    : document_(document), draft_(document.get()) {}

void ClusterState::begin() {
  const std::lock_guard lock(draft_mutex_);
  if (draft_) document_.commit([&](Value& data) { data = *draft_; });
  draft_.reset();
}

Value ClusterState::get(std::initializer_list<std::string_view> path) const {
  const std::lock_guard lock(draft_mutex_);
  if (!draft_) return document_.get(path);
  const Value* part = &*draft_;
  for (const std::string_view key : path) part = &(*part)[key];
  return *part;
}

void ClusterState::edit(const Edit& change) {
  const std::lock_guard lock(draft_mutex_);
  draft_ ? change(*draft_) : document_.edit(change);
}

void ClusterState::commit(const Edit& change) {
  begin();
  document_.commit(change);
}

NodeState ClusterState::node(const std::string& name) const {
  return NodeState::from_value(get({"nodes", name}));
}

std::map<std::string, NodeState> ClusterState::nodes() const {
  std::map<std::string, NodeState> all;
  const Value stored = get({"nodes"});
  for (const Value::Entry& node : stored.entries())
    all[node.key] = NodeState::from_value(node.value);
  return all;
}

ClusterState::Edit ClusterState::changing(const std::string& name,
                                          std::function<void(NodeState&)> change) {
  return [name, change = std::move(change)](Value& data) {
    Value entry = data["nodes"][name];
    NodeState node = NodeState::from_value(entry);
    change(node);
    node.write_to(entry);
    if (!entry.is_null()) data.at("nodes").set(name, entry);
  };
}

ClusterState::Edit ClusterState::forgetting(const std::string& name,
                                            const std::optional<vm::VmRecord>& successor) {
  if (!successor) return [name](Value& data) { data.at("nodes").erase(name); };
  return [name, record = successor->to_value()](Value& data) {
    data.at("nodes").set(name, Value::map({{"vm", record}}));
  };
}

std::optional<vm::VmRecord> ClusterState::record(const std::string& name) const {
  const Value stored = get({"nodes", name, "vm"});
  if (stored.is_null()) return std::nullopt;
  return vm::VmRecord::from_value(name, stored);
}

std::vector<vm::VmRecord> ClusterState::records() const {
  const Value nodes = get({"nodes"});
  std::vector<vm::VmRecord> records;
  records.reserve(nodes.size());
  for (const Value::Entry& node : nodes.entries()) {
    records.push_back(vm::VmRecord::from_value(node.key, node.value["vm"]));
  }
  return records;
}

std::string ClusterState::hostname_of(const std::string& name) const {
  const std::string own = node(name).hostname;
  return own.empty() ? name : own;
}

void ClusterState::note(const vm::VmRecord& record) {
  edit([&](Value& data) { data.at("nodes").at(record.node).set("vm", record.to_value()); });
}

void ClusterState::commit(const vm::VmRecord& record) {
  commit([&](Value& data) { data.at("nodes").at(record.node).set("vm", record.to_value()); });
}

}  // namespace slipway::node
