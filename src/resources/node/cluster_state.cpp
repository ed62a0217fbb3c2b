#include "resources/node/cluster_state.hpp"

namespace slipway::node {
namespace {

ClusterState::Edit setter(const std::string& node, std::string_view key, const Value& value) {
  return [&node, key, &value](Value& data) {
    if (!value.is_null()) {
      data.at("nodes").at(node).set(key, value);
    } else if (data["nodes"].contains(node)) {
      data.at("nodes").at(node).erase(key);
    }
  };
}

}  // namespace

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

Value ClusterState::of_node(const std::string& node, std::string_view key) const {
  return get({"nodes", node, key});
}

void ClusterState::note_for(const std::string& node, std::string_view key, const Value& value) {
  edit(setter(node, key, value));
}

void ClusterState::commit_for(const std::string& node, std::string_view key, const Value& value) {
  commit(setter(node, key, value));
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

std::string ClusterState::hostname_of(const std::string& node) const {
  const Value own = of_node(node, "hostname");
  return own.is_null() ? node : own.text();
}

void ClusterState::note(const vm::VmRecord& record) {
  note_for(record.node, "vm", record.to_value());
}

void ClusterState::commit(const vm::VmRecord& record) {
  commit_for(record.node, "vm", record.to_value());
}

}  // namespace slipway::node
