#include <fmt/core.h>

#include "cli/context.hpp"
#include "cli/machine_configs.hpp"
#include "compose/lock_file.hpp"

namespace slipway::cli {
namespace {

ExitStatus render(Context& context) {
  const Arguments& arguments = context.arguments();
  if (arguments.has("--machine-configs"))
    write_machine_configs(context, arguments.value("--machine-configs"));
  const fleet::Fleet& fleet = context.workspace().fleet();
  if (compose::is_lock_current(fleet)) return ExitStatus::done;
  if (arguments.has("--check")) {
    context.prose()(fmt::format("{} is out of date; run `slipway render`\n", fleet.lock_path));
    return ExitStatus::changes_pending;
  }
  compose::write_lock(fleet);
  context.prose()(fmt::format("Wrote {}\n", fleet.lock_path));
  return ExitStatus::done;
}

}  // namespace

Command render_command() {
  return {
      "render",
      "Write fleet.lock, offline",
      "slipway render --machine-configs configs",
      {{"--check", "Write nothing, and exit with 2 if something is out of date"},
       {"--machine-configs", "Also write each Talos node's config there; needs the state", "DIR"}},
      render};
}

}  // namespace slipway::cli
