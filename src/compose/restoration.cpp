#include "compose/restoration.hpp"

#include <fmt/core.h>

#include "compose/catch_up.hpp"

namespace slipway::compose {

StateRestoration::StateRestoration(Workspace& workspace, const Backup& backup)
    : Operation(workspace), backup_(backup), cluster_(workspace.cluster(backup.cluster)) {
  node::ClusterState& state = cluster_.state();
  if (state.get({"secrets"}) == backup.state["secrets"]) return;
  if (cluster_.has_secrets() || !state.records().empty()) {
    summary_.refusals.emplace_back(
        fmt::format("the state has another cluster named {} than the one in the backup",
                    backup.cluster),
        fmt::format("to give that one up, run `slipway destroy -c {}` first", backup.cluster));
    return;
  }
  state.edit([&](Value& data) { data = backup.state; });
  workspace.fill_lock_from_state();
  summary_.changes.push_back({{backup.cluster, "state", backup.cluster},
                              engine::Action::create,
                              "from the backup of " + format_time(backup.taken)});
  engine::run_all({[&] {
                    summary_.warnings =
                        catch_up(workspace, backup.cluster, vm::read_all_vms(workspace.inventory()),
                                 "the backup");
                  }},
                  workspace.execution().on_this_thread());
}

void StateRestoration::store_images() {
  if (summary_.changes.empty()) return;
  bring_back_shared(workspace_.repository(), backup_.cluster,
                    Value::map({{"images", backup_.images}}));
}

engine::Report StateRestoration::carry_out(const engine::EventSink& /*sink*/) {
  store_images();
  cluster_.state().begin();
  return {};
}

Requests StateRestoration::etcd_requests() const {
  Requests requests{.snapshot = {backup_.snapshot, backup_.taken}};
  for (const fleet::Node& node : workspace_.fleet().find_cluster(backup_.cluster)->nodes) {
    if (node.role == fleet::Role::control_plane) requests.restore.insert(node.name);
  }
  for (const vm::VmRecord& record : cluster_.state().records()) {
    if (record.role == fleet::Role::control_plane) requests.restore.insert(record.node);
  }
  for (const Value::Entry& node : backup_.state["nodes"].entries()) {
    requests.snapshot.machines.insert(node.value["vm"]["uuid"].text());
  }
  return requests;
}

}  // namespace slipway::compose
