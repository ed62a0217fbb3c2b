#include "delivery/readers.hpp"

#include <algorithm>
#include <map>

#include "base/digest.hpp"
#include "base/json.hpp"
#include "base/random.hpp"
#include "base/value_paths.hpp"
#include "delivery/objects.hpp"
#include "delivery/readiness.hpp"
#include "gitops/objects.hpp"

namespace slipway::delivery {
namespace {

std::string digest_of_data(const Value& object) {
  std::map<std::string, Value> sorted;
  for (const Value::Entry& key : object["data"].entries()) sorted[key.key] = key.value;
  Value all = Value::list();
  for (const auto& [key, value] : sorted) all.push(Value::list({key, value}));
  return sha256_hex(to_json(all));
}

/// Whether a part of a pod names that Secret or ConfigMap, in a variable or a volume.
bool refers_to(const Value& part, const Value& object) {
  const Value& name = object["metadata"]["name"];
  const std::string stem = object["kind"] == "Secret" ? "secret" : "configMap";
  const auto refers = [&](const Value& inner) { return refers_to(inner, object); };
  return std::ranges::any_of(part.items(), refers) ||
         std::ranges::any_of(part.entries(), [&](const Value::Entry& entry) {
           return (entry.key.starts_with(stem) &&
                   (entry.value["name"] == name || entry.value["secretName"] == name)) ||
                  refers(entry.value);
         });
}

}  // namespace

SecretReaders::SecretReaders(state::Document& state, Target& target,
                             std::vector<const gitops::Unit*> units, Coming coming)
    : InCluster({target.name(), kind, units.front()->component}, target),
      ledger_(state, address()),
      units_(std::move(units)),
      coming_(std::move(coming)) {}

std::vector<Value> SecretReaders::workloads() const {
  std::vector<Value> all;
  for (const gitops::Unit* unit : units_)
    std::ranges::move(workloads_of(target_, *unit), std::back_inserter(all));
  return all;
}

engine::Observation SecretReaders::observe() {
  diff_ = {};
  stale_.clear();
  current_ = Value::map();
  if (!target_.exists()) return {};
  const Delivered record = ledger_.read();
  const std::vector<Value> coming =
      is_planning_ ? coming_().value_or(std::vector<Value>()) : std::vector<Value>();
  std::vector<Value> changed;
  for (const gitops::SecretNeed& need : units_.front()->secrets) {
    const Value object = gitops::make_object("v1", need.config_map ? "ConfigMap" : "Secret",
                                             need.name, need.namespace_name);
    const std::string reference = reference_to(object);
    const auto live = look_up(target_.kube(), object);
    if (record.objects.contains(reference)) known_.set(reference, record.objects[reference]);
    if (!live) continue;
    current_.set(reference, digest_of_data(*live));
    if (!known_.contains(reference)) known_.set(reference, current_[reference]);
    const auto next = std::ranges::find(coming, reference, reference_to);
    if (known_[reference] != current_[reference] ||
        (next != coming.end() && !includes((*live)["data"], (*next)["data"]))) {
      changed.push_back(object);
    }
  }
  if (changed.empty()) return {};
  for (Value& workload : workloads()) {
    const auto is_read = [&](const Value& object) {
      return object["metadata"]["namespace"] == workload["metadata"]["namespace"] &&
             refers_to(workload["spec"]["template"], object);
    };
    if (std::ranges::any_of(changed, is_read))
      stale_.push_back(std::move(workload.set("apiVersion", "apps/v1")));
  }
  if (stale_.empty()) return {};
  engine::Change& change =
      propose(engine::Action::update, "they restart, to read a changed secret");
  for (const Value& workload : stale_) change.fields.push_back("~ " + title_of(workload));
  return {};
}

engine::Outcome SecretReaders::act(const engine::ReportTransfer& /*report*/) {
  for (const Value& workload : stale_) {
    Value changes;
    place_at(changes, "spec.template.metadata.annotations")
        .set("slipway.dev/restart", random_text(12));
    patch(target_.kube(), workload, changes);
  }
  for (const Value::Entry& now : current_.entries()) known_.set(now.key, now.value);
  ledger_.write({.objects = known_});
  return engine::Done{stale_.empty() ? "" : "restarted"};
}

}  // namespace slipway::delivery
