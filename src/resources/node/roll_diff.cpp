// What a Roll has to do, and what it must refuse.

#include <fmt/core.h>

#include "base/text.hpp"
#include "resources/node/roll.hpp"

namespace slipway::node {

using engine::Action;
using engine::Disruption;

namespace {

std::string summary(const std::vector<std::string>& fields) {
  constexpr std::size_t most = 3;
  if (fields.size() <= most) return join(fields, ", ");
  return fmt::format("{} and {} more", fields.front(), counted(fields.size() - 1, "field"));
}

}  // namespace

Roll::Work Roll::work() const {
  const vm::Vm& vm = machine_.vm();
  Work work;
  if (vm.state() != vm::Vm::State::ours) return work;
  work.needs_reboot = !progress("reboot").is_null();
  if (!follows_file()) return work;
  work.hardware = vm::diff_hardware(machine_.spec(), vm.record(), vm.config());
  work.image = machine_.image_changes();
  work.changes_config = !machine_.config_changes().empty();
  work.needs_reboot = work.needs_reboot || nodeconfig::needs_reboot(machine_.config_changes());
  return work;
}

bool Roll::follows_file() const { return !is_asked_by_name_ && !machine_.cluster().is_restoring(); }

bool Roll::is_under_way() const {
  return !progress("roll").is_null() || drain_.is_under_way() ||
         (follows_file() && evacuation_.is_under_way());
}

engine::Diff Roll::diff() const {
  if (machine_.vm().is_condemned()) return {};
  const Work remaining = work();
  const auto& [cluster, kind, name] = address();
  engine::Diff diff;
  const auto add = [&](const std::string& of, const std::vector<std::string>& fields,
                       Disruption cost) {
    if (fields.empty()) return;
    diff.changes.push_back({{cluster, of, name}, Action::update, summary(fields), cost, fields});
  };
  // A stopped VM gets these before it is started.
  if (machine_.vm().is_running())
    add("vm", remaining.hardware.after_restart.fields, Disruption::restart);
  add("vm", remaining.hardware.with_data_loss.fields, Disruption::data_loss);

  std::vector<std::string> fields = remaining.image;
  if (remaining.changes_config) {
    for (const nodeconfig::FieldChange& change : machine_.config_changes()) {
      if (remaining.image.empty() || change.path != "machine.install.image")
        fields.push_back(change.str());
    }
  }
  if (fields.empty() && remaining.needs_reboot) fields.emplace_back("a restart was asked for");
  // A node counts as restarting until it is back in service, whatever is still to be sent to it.
  const bool restarts =
      remaining.needs_reboot || !remaining.image.empty() || progress("roll")["restarts"].is_true();
  const Disruption own_cost = restarts ? Disruption::restart : Disruption::none;
  add(kind, fields, own_cost);

  if (follows_file() && machine_.vm().is_stopped() && machine_.cluster().state().has_joined(name) &&
      !machine_.was_last_seen_current()) {
    add(kind, {"it is stopped, and gets the changes that it has missed"}, Disruption::restart);
  }
  if (diff.changes.empty() && is_under_way())
    add(kind, {"an earlier run left it half done"}, own_cost);
  if (!follows_file()) return diff;
  for (const auto& refusal : {upgrade_refusal(), encryption_refusal()}) {
    if (refusal) diff.refusals.push_back(*refusal);
  }
  return diff;
}

/// Talos takes such a config, and then cannot open its own partitions.
std::optional<Error> Roll::encryption_refusal() const {
  for (const nodeconfig::FieldChange& change : machine_.config_changes()) {
    const bool is_about_it = change.path.starts_with("machine.systemDiskEncryption.") ||
                             contains(change.path, ".encryption.");
    if (!is_about_it || !change.path.ends_with(".provider") || !change.before || change.after)
      continue;
    return Error(fmt::format("{} would lose {}, and with it the key to its data", address().name,
                             change.path),
                 "keep that setting in talos.patches; to be rid of it, use `slipway replace`");
  }
  return std::nullopt;
}

std::optional<Error> Roll::upgrade_refusal() const {
  if (!machine_.is_configured()) return std::nullopt;
  const Version& from = machine_.version();
  const Version& to = machine_.spec().cluster.talos.version;
  const std::string move = fmt::format("cluster {} cannot go from Talos {} to {}",
                                       address().cluster, from.str(), to.str());
  if (to.minor > from.minor + 1) {
    return Error(move + ": that skips a minor version",
                 fmt::format("apply the latest v{}.{} first", from.major, from.minor + 1));
  }
  if (to.minor < from.minor) {
    return Error(move + ": that is an older minor version",
                 fmt::format("set talos.version to {} or later", from.str()));
  }
  return std::nullopt;
}

}  // namespace slipway::node
