#include "delivery/prerequisites.hpp"

#include <fmt/core.h>

#include "base/random.hpp"
#include "base/text.hpp"
#include "delivery/objects.hpp"

namespace slipway::delivery {

using engine::Action;

Namespaces::Namespaces(Target& target, const gitops::Platform& platform,
                       std::function<bool()> is_taken_over)
    : InCluster({target.name(), "namespaces", target.name()}, target),
      is_taken_over_(std::move(is_taken_over)) {
  for (const gitops::Unit& unit : platform.units) {
    for (const gitops::Namespace& space : unit.namespaces) {
      wanted_[space.name] = gitops::namespace_object(space);
    }
  }
}

engine::Observation Namespaces::observe() {
  diff_ = {};
  missing_.clear();
  unlabelled_.clear();
  std::vector<std::string> names;
  for (const auto& [name, object] : wanted_) {
    const auto live = target_.exists() ? look_up_metadata(target_.kube(), object) : std::nullopt;
    const Value& labels = object["metadata"]["labels"];
    if (!live) {
      missing_.push_back(object);
    } else if (labels.empty() || is_taken_over_() ||
               includes((*live)["metadata"]["labels"], labels)) {
      continue;
    } else if ((*live)["metadata"]["annotations"].contains(owner_key) ||
               !(*live)["metadata"]["labels"].contains("pod-security.kubernetes.io/enforce")) {
      unlabelled_.push_back(object);
    } else {
      diff_.warnings.push_back(
          fmt::format("namespace {} of cluster {} keeps the labels that its owner gave it", name,
                      target_.name()));
      continue;
    }
    names.push_back(name);
  }
  if (!names.empty())
    propose(missing_.empty() ? Action::update : Action::create, join(names, ", "));
  return {};
}

engine::Outcome Namespaces::act(const engine::ReportTransfer& /*report*/) {
  for (Value object : missing_) {
    object.at("metadata").at("annotations").set(owner_key, target_.name() + "/namespaces");
    // Not an apply, since a chart that holds its own Namespace would then undo these labels.
    target_.kube().create("/api/v1/namespaces", object);
  }
  for (const Value& object : unlabelled_) {
    Value changes;
    changes.at("metadata").set("labels", object["metadata"]["labels"]);
    patch(target_.kube(), object, changes);
  }
  return engine::Done{"in place"};
}

Adjustments::Adjustments(Target& target, const std::string& name, std::vector<Value> patches)
    : InCluster({target.name(), "adjustment", name}, target), patches_(std::move(patches)) {}

engine::Observation Adjustments::observe() {
  diff_ = {};
  due_.clear();
  absent_.clear();
  std::vector<std::string> titles;
  for (const Value& wanted : patches_) {
    const auto live = target_.exists() ? look_up(target_.kube(), wanted) : std::nullopt;
    if (live && includes(*live, wanted)) continue;
    if (live) due_.push_back(wanted);
    if (!live) absent_ = title_of(wanted);
    titles.push_back(title_of(wanted));
  }
  if (!titles.empty()) propose(Action::update, "settings of " + join(titles, ", "));
  return {};
}

engine::Outcome Adjustments::act(const engine::ReportTransfer& /*report*/) {
  for (const Value& wanted : due_) patch(target_.kube(), wanted, wanted);
  if (!absent_.empty()) return engine::Waiting{.what = absent_ + " to exist", .limit = 30min};
  return engine::Done{"adjusted"};
}

std::optional<Secret> Password::find(const state::Document& state, const std::string& name) {
  const Value stored = state.get({"passwords", name});
  return stored.is_null() ? std::nullopt : std::optional(Secret(stored.text()));
}

engine::Observation Password::observe() {
  exists_ = find(state_, address().name).has_value();
  return {};
}

engine::Diff Password::diff() const {
  if (exists_) return {};
  return {.changes = {{address(), Action::create, "made at random, and kept in the state"}}};
}

engine::Outcome Password::act(const engine::ReportTransfer& /*report*/) {
  if (exists_) return engine::Done{};
  state_.commit([&](Value& data) { data.at("passwords").set(address().name, random_text(32)); });
  return engine::Done{"made"};
}

}  // namespace slipway::delivery
