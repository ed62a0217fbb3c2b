#include "distro/talos/build_changes.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/masking.hpp"
#include "base/text.hpp"
#include "base/yaml.hpp"

namespace slipway::talos {
namespace {

Value customization_of(const Build& build) {
  try {
    return parse_yaml(build.schematic)["customization"];
  } catch (const Error&) {
    return {};
  }
}

/// So that the names in a schematic and those by which extensions call themselves compare.
std::vector<std::string> plain_names(const std::vector<std::string>& extensions) {
  return mapped(extensions, [](const std::string& name) {
    return replace_all(
        nodeconfig::extension_behind(contains(name, "/") ? name : "siderolabs/" + name),
        "siderolabs/", "");
  });
}

void add_difference(std::vector<std::string>& fields, const std::string& what,
                    const std::vector<std::string>& before, const std::vector<std::string>& after) {
  const auto add = [&](const char* verb, std::vector<std::string> items,
                       const std::vector<std::string>& others) {
    std::erase_if(items, [&](const std::string& item) { return is_one_of(item, others); });
    if (items.empty()) return;
    fields.push_back(
        fmt::format("{} {}: {}", verb, what,
                    printable(join(mask_settings(Value::strings(items)).to_strings(), ", "))));
  };
  add("gains", after, before);
  add("loses", before, after);
}

}  // namespace

std::vector<std::string> build_changes(const Build& runs, const nodeconfig::Schematic& wanted) {
  const Value had = customization_of(runs);
  std::vector<std::string> fields;
  add_difference(
      fields, "extensions",
      plain_names(had.is_null() ? runs.extensions
                                : had["systemExtensions"]["officialExtensions"].to_strings()),
      plain_names(wanted.extensions));
  const bool knows_arguments = !had.is_null() || runs.schematic_id.empty();
  if (knows_arguments)
    add_difference(fields, "kernel arguments", had["extraKernelArgs"].to_strings(),
                   wanted.kernel_args);
  for (const Value::Entry& entry : had.entries()) {
    if (!is_one_of(entry.key, {"systemExtensions", "extraKernelArgs"}))
      fields.push_back("loses its schematic's " + printable(entry.key));
  }
  if (fields.empty() || !knows_arguments) {
    fields.push_back(
        fmt::format("schematic: {} -> {}{}",
                    runs.schematic_id.empty() ? "(none)" : runs.schematic_id.substr(0, 12),
                    wanted.id().substr(0, 12),
                    knows_arguments ? "" : ", with no kernel arguments but talos.kernelArgs"));
  }
  return fields;
}

}  // namespace slipway::talos
