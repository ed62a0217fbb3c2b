#include <fmt/core.h>

#include "base/text.hpp"
#include "cli/execution.hpp"
#include "commands/uninstall.hpp"

namespace slipway::cli {
namespace {

void require_staying(const fleet::Cluster& cluster, const std::string& name) {
  if (cluster.find_component(name) != nullptr) {
    throw Error(ErrorKind::bad_input,
                fmt::format("the fleet file still gives cluster {} its {}", cluster.name, name),
                "take it out and run `slipway apply`, which says if it stays");
  }
  std::vector<std::string> names = mapped(cluster.staying, &fleet::Component::name);
  if (is_one_of(name, names)) return;
  throw Error(ErrorKind::bad_input,
              fmt::format("no component \"{}\" stays in cluster {}", printable(name), cluster.name),
              names.empty() ? "`slipway apply` uninstalls every other that has left the file"
                            : "these do: " + join(names, ", "));
}

ExitStatus uninstall(Context& context) {
  Workspace& workspace = context.workspace();
  const std::string cluster = context.arguments().value("CLUSTER");
  const std::string component = context.arguments().value("COMPONENT");
  require_known("cluster", cluster, context.clusters());
  workspace.open_state({cluster}, "uninstall");
  require_staying(*workspace.fleet().find_cluster(cluster), component);
  commands::Uninstallation uninstallation(workspace, cluster, component);
  uninstallation.plan();
  const ExitStatus status = confirm_and_carry_out(context, uninstallation);
  if (status == ExitStatus::done) {
    context.prose()(fmt::format(
        "Uninstalled {}. `slipway apply` now takes away what nodes and tokens held for it.\n",
        component));
  }
  return status;
}

}  // namespace

Command uninstall_command() {
  std::vector<Parameter> parameters = consent_parameters();
  parameters.push_back({"CLUSTER", "The cluster"});
  parameters.push_back({"COMPONENT", "One that `status` shows as having left the file"});
  return {"uninstall", "Remove a component that stayed after leaving the fleet file",
          "slipway uninstall home longhorn", parameters, uninstall};
}

}  // namespace slipway::cli
