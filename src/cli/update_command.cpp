#include <fmt/core.h>

#include "base/files.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "cli/context.hpp"
#include "cli/text_views.hpp"
#include "commands/update.hpp"
#include "fleet/load/load.hpp"
#include "fleet/load/lock_format.hpp"
#include "secrets/stores.hpp"
#include "workspace/lock_file.hpp"

namespace slipway::cli {
namespace {

/// By cluster, what was last applied. The state is needed only where the lock is lost.
std::map<std::string, fleet::ClusterLock> last_applied(Context& context) {
  Workspace& workspace = context.workspace();
  std::map<std::string, fleet::ClusterLock> applied;
  try {
    workspace.open_state();
    for (const std::string& name : workspace.cluster_names()) {
      applied[name] = workspace.cluster(name).state().read().last_applied();
    }
  } catch (const Error& error) {
    if (workspace::lock_without_state(workspace) != fleet::updated_lock(workspace.fleet())) throw;
    print_warnings(context.console().err,
                   {fmt::format("what the clusters run is not checked: {}", error.what())});
  }
  return applied;
}

void print_moves(Context& context, const std::vector<commands::VersionMove>& moves) {
  const Stream& out = context.console().out;

  Value versions = Value::list();
  std::vector<std::vector<std::string>> rows;
  bool has_moved = false;
  for (const commands::VersionMove& move : moves) {
    versions.push(Value::map({{"cluster", move.cluster},
                              {"name", move.name},
                              {"from", move.from},
                              {"to", text_or_null(move.to)},
                              {"recommended", move.recommended},
                              {"reason", text_or_null(move.reason)}}));
    std::string text = fmt::format("{} -> {}", move.from, move.to);
    if (move.to.empty()) text = fmt::format("{} stays: {}", move.from, move.reason);
    if (move.to != move.recommended) text += fmt::format(" ({} is recommended)", move.recommended);
    rows.push_back({move.cluster, move.name, text});
    has_moved = has_moved || !move.to.empty();
  }
  if (context.wants_json()) return out(to_pretty_json(Value::map({{"versions", versions}})));
  print_table(out, rows);
  out(has_moved ? "Wrote fleet.lock. `slipway plan` shows what that costs.\n"
                : "Nothing to update.\n");
}

ExitStatus update(Context& context) {
  const std::vector<std::string> clusters = context.clusters();
  std::map<std::string, fleet::ClusterLock> applied = last_applied(context);
  const fleet::Fleet& fleet = context.workspace().fleet();
  std::vector<std::string> known;
  for (const std::string& cluster : clusters) {
    for (const std::string& name : commands::updatable_names(*fleet.find_cluster(cluster))) {
      if (!is_one_of(name, known)) known.push_back(name);
    }
  }
  const std::vector<std::string> asked = context.arguments().values("NAME");
  for (const std::string& name : asked) {
    if (!is_one_of(name, clusters)) require_known("name", name, known);
  }

  fleet::Lock lock = fleet::updated_lock(fleet);
  std::vector<commands::VersionMove> moves;
  for (const std::string& cluster : clusters) {
    const bool wants_all = asked.empty() || is_one_of(cluster, asked);
    for (const commands::VersionMove& move : commands::update_cluster(
             *fleet.find_cluster(cluster), wants_all ? known : asked, applied[cluster], lock)) {
      moves.push_back(move);
    }
  }
  if (lock != fleet::updated_lock(fleet)) {
    // A lock that the fleet would not load with must not be written.
    const fleet::Fleet updated =
        fleet::load(secrets::fleet_schema(), context.file(),
                    {.environment = context.runtime().environment, .lock = lock});
    write_file(fleet.lock_path, fleet::format_lock(fleet::updated_lock(updated)));
  }
  print_moves(context, moves);
  return ExitStatus::done;
}

}  // namespace

Command update_command() {
  return {
      "update",
      "Move fleet.lock toward the recommended versions",
      "slipway update talos kubernetes -c home",
      {{"NAME", "talos, kubernetes, a component or a cluster; all if left out", "", true, true}},
      update};
}

}  // namespace slipway::cli
