#include <fmt/core.h>

#include "base/json.hpp"
#include "base/text.hpp"
#include "cli/context.hpp"
#include "cli/text_views.hpp"
#include "fleet/load/address_plan.hpp"
#include "fleet/load/to_value.hpp"
#include "gitops/platform.hpp"

namespace slipway::cli {
namespace {

ExitStatus validate(Context& context) {
  const fleet::Fleet& fleet = context.workspace().fleet();
  // Only to refuse a -c that names no cluster: a file is valid as a whole or not at all.
  context.clusters();
  fleet::refuse_new_default_ranges(fleet);
  for (const fleet::Cluster& cluster : fleet.clusters)
    print_warnings(context.console().err, gitops::platform_of(fleet, cluster).warnings);
  if (context.wants_json()) {
    context.console().out(to_pretty_json(fleet::to_value(fleet)));
    return ExitStatus::done;
  }
  std::size_t nodes = 0;
  for (const fleet::Cluster& cluster : fleet.clusters) nodes += cluster.nodes.size();
  context.console().out(fmt::format("{} is valid: {}, {}.\n", context.file(),
                                    counted(fleet.clusters.size(), "cluster"),
                                    counted(nodes, "node")));
  return ExitStatus::done;
}

}  // namespace

Command validate_command() {
  return {"validate",
          "Check the fleet file, offline; --json prints it with every default",
          "slipway validate",
          {},
          validate};
}

}  // namespace slipway::cli
