#include "resources/node/node_state.hpp"

namespace slipway::node {
namespace {

using RollPhase = RollState::Phase;
using PartVersions = std::map<std::string, std::string>;

/// The stored name of each member.
template <typename State, typename Visit>
void for_each_key(State& state, const Visit& visit) {
  visit("configured", state.is_configured);
  visit("joined", state.has_joined);
  visit("hostname", state.hostname);
  visit("applied", state.applied);
  visit("labels", state.labels);
  visit("taints", state.taints);
  visit("firstBoot", state.first_boot);
  visit("roll", state.roll);
  visit("reboot", state.reboot);
  visit("retiring", state.is_retiring);
  visit("draining", state.is_draining);
  visit("cordoned", state.is_cordoned);
  visit("upgrading", state.is_upgrading);
  visit("kubernetes", state.kubernetes);
  visit("newDisks", state.new_disks);
  visit("evicting", state.evicting);
  visit("osds", state.osds);
}

// What is false or empty is stored as no key at all.

void read_key(const Value& stored, bool& flag) { flag = stored.is_true(); }
Value stored_form(bool flag) { return flag ? Value(true) : Value(); }

void read_key(const Value& stored, std::string& text) { text = stored.text(); }
Value stored_form(const std::string& text) { return text.empty() ? Value() : Value(text); }

void read_key(const Value& stored, std::vector<std::string>& list) { list = stored.to_strings(); }
Value stored_form(const std::vector<std::string>& list) {
  return list.empty() ? Value() : Value::strings(list);
}

void read_key(const Value& stored, Value& value) { value = stored; }
Value stored_form(const Value& value) { return value; }

void read_key(const Value& stored, PartVersions& versions) {
  for (const Value::Entry& part : stored.entries()) versions[part.key] = part.value.text();
}
Value stored_form(const PartVersions& versions) {
  Value stored;
  for (const auto& [part, version] : versions) stored.set(part, version);
  return stored;
}

void read_key(const Value& stored, std::optional<std::string>& reboot) {
  if (!stored.is_null()) reboot = stored["bootId"].text();
}
Value stored_form(const std::optional<std::string>& reboot) {
  if (!reboot) return {};
  return reboot->empty() ? Value::map() : Value::map({{"bootId", *reboot}});
}

void read_key(const Value& stored, std::optional<RollState>& roll) {
  if (stored.is_null()) return;
  roll = RollState{.boot_id = stored["bootId"].text(),
                   .restarts = stored["restarts"].is_true(),
                   .has_staged = stored["staged"].is_true()};
  if (stored.contains("bootId")) roll->phase = RollPhase::drained;
  if (stored["stopped"].is_true()) roll->phase = RollPhase::stopped;
  if (!stored.contains("upgradeBootId")) return;
  roll->phase = RollPhase::upgrading;
  roll->boot_id = stored["upgradeBootId"].text();
}
Value stored_form(const std::optional<RollState>& roll) {
  if (!roll) return {};
  Value stored = Value::map({{"restarts", roll->restarts}});
  if (roll->has_staged) stored.set("staged", true);
  if (roll->phase == RollPhase::upgrading) return stored.set("upgradeBootId", roll->boot_id);
  if (!roll->boot_id.empty()) stored.set("bootId", roll->boot_id);
  if (roll->phase == RollPhase::stopped) stored.set("stopped", true);
  return stored;
}

}  // namespace

NodeState NodeState::from_value(const Value& entry) {
  NodeState state;
  state.has_vm = entry.contains("vm");
  for_each_key(state, [&](const char* key, auto& member) { read_key(entry[key], member); });
  return state;
}

void NodeState::write_to(Value& entry) const {
  const NodeState earlier = from_value(entry);
  Value before;
  for_each_key(earlier,
               [&](const char* key, const auto& member) { before.set(key, stored_form(member)); });
  for_each_key(*this, [&](const char* key, const auto& member) {
    const Value now = stored_form(member);
    if (now == before[key]) return;
    if (now.is_null()) {
      entry.erase(key);
    } else {
      entry.set(key, now);
    }
  });
}

}  // namespace slipway::node
