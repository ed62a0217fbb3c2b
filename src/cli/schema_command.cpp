#include "base/json.hpp"
#include "cli/context.hpp"
#include "fleet/load/schema.hpp"
#include "secrets/stores.hpp"

namespace slipway::cli {

Command schema_command() {
  return {"schema",
          "Print the fleet file's JSON Schema, for editors",
          "slipway schema > fleet.schema.json",
          {},
          [](Context& context) {
            context.console().out(to_pretty_json(fleet::json_schema(secrets::fleet_schema())));
            return ExitStatus::done;
          }};
}

}  // namespace slipway::cli
