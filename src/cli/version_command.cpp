#include <fmt/core.h>

#include "cli/context.hpp"
#include "fleet/model/cluster.hpp"
#include "fleet/model/versions.hpp"

namespace slipway::cli {
namespace {

ExitStatus version(Context& context) {
  const std::string talos = fleet::default_talos().str();
  const std::string kubernetes =
      fleet::default_kubernetes(fleet::Cluster().distribution, fleet::default_talos()).str();
  const Value all = Value::map({{"version", SLIPWAY_VERSION},
                                {"talos", talos},
                                {"kubernetes", kubernetes},
                                {"stateFormat", state::format_version},
                                {"lockFormat", fleet::lock_format}});
  context.report(all, fmt::format("slipway {} (defaults: Talos {}, Kubernetes {})\n",
                                  SLIPWAY_VERSION, talos, kubernetes));
  return ExitStatus::done;
}

}  // namespace

Command version_command() {
  return {"version", "Print the version", "slipway version", {}, version};
}

}  // namespace slipway::cli
