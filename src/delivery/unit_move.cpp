#include "delivery/unit_move.hpp"

#include "base/text.hpp"
#include "delivery/objects.hpp"

namespace slipway::delivery {

UnitHold::UnitHold(state::Document& state, LiveRoot root, const std::string& unit, bool is_wanted)
    : InCluster({root.cluster(), kind, unit}, root.host()),
      ledger_(state, address()),
      root_(std::move(root)),
      is_wanted_(is_wanted) {}

engine::Observation UnitHold::observe() {
  diff_ = {};
  if (!is_wanted_) propose(engine::Action::remove, root_.title() + " goes on delivering it");
  return {};
}

engine::Outcome UnitHold::act(const engine::ReportTransfer& /*report*/) {
  if (is_wanted_) ledger_.write({.host = target_.name()});
  const Value live = root_.declaration_of(address().name);
  const auto if_held = [&](const Value& value) { return is_wanted_ ? value : Value(); };
  // git states none of these fields, so the root leaves them as they are.
  Value changes;
  if (root_.is_flux()) {
    // It would also apply a HelmRelease that is now meant for another cluster's Flux.
    changes.at("spec").set("suspend", if_held(true));
  } else {
    changes.at("metadata")
        .at("annotations")
        .set("argocd.argoproj.io/sync-options", if_held("Prune=false"))
        .set("argocd.argoproj.io/compare-options", if_held("IgnoreExtraneous"));
  }
  const bool is_never_pruned = contains(
      live["metadata"]["annotations"]["argocd.argoproj.io/sync-options"].text(), "Delete=false");
  if (!live.is_null() && !is_never_pruned) patch(target_.kube(), live, changes);
  if (!is_wanted_) ledger_.forget();
  return engine::Done{};
}

UnitDetachment::UnitDetachment(state::Document& state, LiveRoot root, const std::string& unit,
                               EngineLink& link)
    : InCluster({root.cluster(), "move", unit}, root.host()),
      hold_(state, {root.cluster(), UnitHold::kind, unit}),
      root_(std::move(root)),
      link_(link) {}

engine::Observation UnitDetachment::observe() {
  diff_ = {};
  objects_ = root_.objects_of(address().name);
  if (!objects_.empty()) {
    propose(engine::Action::update, root_.title() + " lets go of it, and uninstalls nothing");
  }
  return {};
}

engine::Outcome UnitDetachment::act(const engine::ReportTransfer& /*report*/) {
  if (objects_.empty()) {
    hold_.forget();
    return engine::Done{"moved"};
  }
  if (root_.declares(address().name)) {
    link_.hurry_root();
    return engine::Waiting{.what = root_.title() + " to read the new tree",
                           .limit = 15min,
                           .hint = "look at its root with kubectl, then run the command again"};
  }
  hold_.fence();
  for (const Value& object : objects_) orphan(target_.kube(), object);
  return engine::Waiting{"its objects to be deleted", title_of(objects_.front()), 5min};
}

}  // namespace slipway::delivery
