#include "cli/machine_configs.hpp"

#include <fmt/core.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "cli/text_views.hpp"
#include "resources/node/machine.hpp"

namespace slipway::cli {

void write_machine_configs(Context& context, const std::string& folder) {
  if (context.arguments().has("--check")) {
    throw Error(ErrorKind::bad_input,
                "--check writes nothing, so it cannot go with --machine-configs", "leave one out");
  }
  compose::Workspace& workspace = context.workspace();
  const std::vector<std::string> clusters = context.clusters();
  workspace.open_state();
  std::map<std::string, Secret> configs;
  std::vector<std::string> left_out;
  for (const std::string& name : clusters) {
    const fleet::Cluster& spec = *workspace.fleet().find_cluster(name);
    if (spec.distribution != fleet::Distribution::talos) continue;
    node::Cluster& cluster = workspace.cluster(name);
    const nodeconfig::TalosSecrets& secrets = cluster.secrets();
    for (const fleet::Node& node : spec.nodes) {
      const auto record = cluster.state().record(node.name);
      if (!record) {
        left_out.push_back(node.name +
                           " is left out: it gets its MAC and address from `slipway apply`");
        continue;
      }
      const auto facts = node::facts_of(*record, spec);
      configs[node.name] =
          nodeconfig::machine_config(workspace.fleet(), spec, node, facts, secrets).text();
    }
  }
  // Side by side, since each write mostly waits for the disk.
  std::vector<std::function<void()>> writes;
  writes.reserve(configs.size());
  for (const auto& config : configs) {
    writes.emplace_back([&] {
      write_file(join_path(folder, config.first + ".yaml"), config.second.reveal(),
                 FileAccess::owner_only);
    });
  }
  engine::run_all(writes, workspace.execution());
  print_warnings(context.console().err, left_out);
  context.prose()(
      fmt::format("Wrote {} to {}. They hold the clusters' keys: keep them out of git.\n",
                  counted(configs.size(), "machine config"), folder));
}

}  // namespace slipway::cli
