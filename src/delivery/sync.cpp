#include "delivery/sync.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/digest.hpp"
#include "base/json.hpp"
#include "delivery/objects.hpp"
#include "delivery/readiness.hpp"

namespace slipway::delivery {

Sync::Sync(state::Document& state, const Target& target, EngineLink& link, const gitops::Unit& unit)
    : Step({target.name(), "component", unit.name}),
      ledger_(state, {target.name(), record_kind, unit.name}),
      target_(target),
      link_(link),
      unit_(unit) {
  const gitops::Synced& synced = *link.find(unit.name);
  Value all = Value::list({synced.declaration.back()["spec"]});
  if (unit.git) all.push(synced.declaration.front()["spec"]);
  for (const Value& object : synced.content) all.push(object);
  record_ = {.host = link.host().name(),
             .digest = sha256_hex(to_json(all)),
             .stays = unit.keep,
             .object = reference_to(synced.declaration.back())};
}

engine::Outcome Sync::act(const engine::ReportTransfer& /*report*/) {
  try {
    if (const auto why = look()) return waiting_for_readiness(*why, unit_.timeout);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::transient) throw;
    return waiting_for_readiness(error.what(), unit_.timeout);
  }
  ledger_.write(record_);
  return engine::Done{"ready"};
}

std::optional<std::string> Sync::look() {
  if (!has_reset_) has_reset_ = link_.reset_if_stalled(unit_);
  std::optional<std::string> unapplied;
  if (!is_applied_ && !ledger_.holds(record_)) {
    unapplied = link_.why_not_applied(unit_);
    is_applied_ = !unapplied;
  }
  std::optional<std::string> why = why_not_ready(target_, unit_);
  if (!why && !unapplied) return std::nullopt;
  link_.hurry_root();
  if (!has_hurried_) has_hurried_ = link_.hurry(unit_.name);
  // An engine waits for health inside a sync, so a pod's reason may be why it has not finished.
  if (unapplied && (!why || why->ends_with("does not exist"))) why = unapplied;
  const std::string complaint = link_.complaint(unit_);
  return complaint.empty() ? *why : fmt::format("{}; {}", *why, complaint);
}

void RootSync::hurry(const std::string& name) {
  link_.hurry_root();
  if (!hurried_.contains(name) && link_.hurry(name)) hurried_.insert(name);
}

engine::Outcome RootSync::act(const engine::ReportTransfer& /*report*/) {
  std::optional<engine::Waiting> pending;
  // The root comes last, as it only repeats what is wrong with another.
  std::ranges::stable_partition(names_,
                                [&](const auto& name) { return name != link_.root_name(); });
  for (const std::string& name : names_) {
    const EngineLink::Report found = link_.report(name);
    if (!found.failure.empty()) {
      hurry(name);
      // Long enough for a fix that has just been pushed.
      return engine::Waiting{fmt::format("{} to stop failing to sync {}", link_.title(), name),
                             found.failure, 90s,
                             "the cluster is unhealthy until that is mended in git", 3s};
    }
    if (pending || found.is_paused || (name != "extra" && name != link_.root_name()) ||
        is_newest_(found.commit)) {
      continue;
    }
    hurry(name);
    pending = {fmt::format("{} to sync {} from the newest commit", link_.title(), name), "", 15min,
               "`slipway status` shows what it syncs", 3s};
  }
  if (pending) return *pending;
  return engine::Done{"in sync"};
}

Prune::Prune(state::Document& state, const std::string& cluster, const std::string& unit,
             EngineLink& link)
    : InCluster({cluster, "component", unit}, link.host()),
      ledger_(state, {cluster, Sync::record_kind, unit}),
      link_(link) {}

engine::Observation Prune::observe() {
  diff_ = {};
  const Delivered record = ledger_.read();
  if (!target_.exists() || !look_up_metadata(target_.kube(), object_named_by(record.object))) {
    return {};
  }
  if (record.stays) {
    diff_.warnings.push_back(fmt::format(
        "{} has left the file but stays in cluster {}, since no push may remove it; to uninstall "
        "it, follow its own documentation",
        address().name, address().cluster));
  } else {
    propose(engine::Action::remove, link_.title() + " uninstalls it");
  }
  return {};
}

engine::Outcome Prune::act(const engine::ReportTransfer& /*report*/) {
  if (diff_.changes.empty()) {
    ledger_.forget();
    return engine::Done{"removed"};
  }
  link_.hurry_root();
  return engine::Waiting{
      .what = link_.title() + " to uninstall it",
      .limit = 15min,
      .hint =
          fmt::format("look at {} with kubectl; an engine may not delete a namespace or a volume",
                      title_of(object_named_by(ledger_.read().object)))};
}

}  // namespace slipway::delivery
