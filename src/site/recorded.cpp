#include "site/recorded.hpp"

#include <utility>

#include <fmt/core.h>

#include "base/text.hpp"

namespace slipway::site {

using engine::Action;

Finding warning(std::string text) { return {.diff = {.warnings = {std::move(text)}}}; }

Finding refusal(const std::string& message, std::string hint) {
  return {.diff = {.refusals = {Error(message, std::move(hint))}}};
}

bool erase_record(Value& state, const std::string& kind, const std::string& name) {
  if (!state[state_key][kind].contains(name)) return false;
  Value& site = state.at(state_key);
  site.at(kind).erase(name);
  if (site[kind].empty()) site.erase(kind);
  if (site.empty()) state.erase(state_key);
  return true;
}

Recorded::Recorded(Surroundings context, const std::string& kind, const std::string& name,
                   bool is_wanted)
    : Resource({context.cluster, kind, name}),
      context_(std::move(context)),
      is_wanted_(is_wanted) {}

engine::Observation Recorded::observe() {
  if (is_wanted_) {
    finding_ = examine_wanted();
  } else {
    finding_ = record().is_null() ? Finding() : examine_unwanted();
  }
  return {};
}

engine::Outcome Recorded::act(const engine::ReportTransfer& /*report*/) {
  std::vector<std::string> made;
  while (finding_.move) {
    const engine::Change next = finding_.diff.changes.front();
    if (is_one_of(next.reason, made)) {
      return engine::Failed{Error(fmt::format("a change to {} {} was accepted but did not hold: {}",
                                              address().kind, address().name, next.reason),
                                  "check whether something else manages it too")};
    }
    made.push_back(next.reason);
    // Creating starts by recording its intent, which proves the lease just as well.
    if (next.action != Action::create) context_.state.fence();
    finding_.move();
    observe();
    if (!finding_.diff.refusals.empty()) return engine::Failed{finding_.diff.refusals.front()};
  }
  if (!finding_.awaits.empty()) return engine::Waiting{.what = finding_.awaits, .limit = 2min};
  return engine::Done{note_};
}

Finding Recorded::change(Action action, std::string reason, std::function<void()> move,
                         std::vector<std::string> fields) const {
  return {.diff = {.changes = {{.address = address(),
                                .action = action,
                                .reason = std::move(reason),
                                .fields = std::move(fields)}}},
          .move = std::move(move)};
}

Finding Recorded::after(std::string what, std::string reason) const {
  Finding finding =
      change(record().is_null() ? Action::create : Action::update, std::move(reason), nullptr);
  finding.awaits = std::move(what);
  return finding;
}

Finding Recorded::let_go(const std::string& reason) {
  return change(Action::remove, reason + "; only its record is dropped", [this] { forget(); });
}

Finding Recorded::out_of_reach(const std::string& key) const {
  const auto& [cluster, kind, name] = address();
  return refusal(fmt::format("cannot remove {} {} of cluster {}: the fleet file no longer has {}",
                             kind, name, cluster, key),
                 fmt::format("put that key back for one run, or remove the thing by hand and run "
                             "`slipway state forget {} --record '{}/{}'`",
                             cluster, kind, name));
}

Value Recorded::record() const {
  return context_.state.get({state_key, address().kind, address().name});
}

void Recorded::remember(const Value& record) {
  context_.state.commit(
      [&](Value& state) { state.at(state_key).at(address().kind).set(address().name, record); });
}

void Recorded::forget() {
  context_.state.commit([&](Value& state) { erase_record(state, address().kind, address().name); });
}

std::map<std::string, Value> Recorded::records_of_others() const {
  std::map<std::string, Value> records;
  for (const std::string& cluster : context_.repository.clusters()) {
    if (cluster == context_.cluster) continue;
    records[cluster] = context_.repository.read(cluster).data[state_key][address().kind];
  }
  return records;
}

std::vector<std::string> Recorded::other_users() const {
  std::vector<std::string> users;
  for (const auto& [cluster, records] : records_of_others()) {
    const Value& theirs = records[address().name];
    if (!theirs.is_null() && !theirs["leaving"].is_true()) users.push_back(cluster);
  }
  return users;
}

bool Recorded::leave_as_last_user() {
  remember(record().set("leaving", true));
  const std::vector<std::string> users = other_users();
  if (users.empty()) return true;
  note_ = "kept for " + join(users, ", ");
  forget();
  return false;
}

std::vector<std::string> record_names(const Value& data) {
  std::vector<std::string> records;
  for (const Value::Entry& kind : data[state_key].entries()) {
    for (const Value::Entry& record : kind.value.entries()) {
      records.push_back(kind.key + "/" + record.key);
    }
  }
  return records;
}

}  // namespace slipway::site
