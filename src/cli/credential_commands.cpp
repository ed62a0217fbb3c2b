#include <algorithm>

#include <fmt/core.h>

#include "base/files.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "base/yaml.hpp"
#include "cli/context.hpp"
#include "nodeconfig/talos/credentials.hpp"
#include "resources/node/k3s_etcd.hpp"

namespace slipway::cli {
namespace {

/// How one tool keeps its credentials.
struct Tool {
  std::string variable;
  std::string under_home;
  void (*merge)(Value& into, const Value& minted, const std::string& path);
};

[[noreturn]] void refuse_to_overwrite(const std::string& path, const std::string& name) {
  throw Error(fmt::format("{} already has \"{}\", for another cluster", path, name),
              "rename or remove that entry, or use -o FILE");
}

void merge_kubeconfig(Value& into, const Value& minted, const std::string& path) {
  for (const auto& [key, value, mark] : minted.entries()) {
    if (!value.is_list()) {
      into.set(key, value);
      continue;
    }
    std::vector<Value>& entries = into.at(key).edit_items();
    for (const Value& entry : value.items()) {
      const auto same =
          std::ranges::find(entries, entry["name"], [](const Value& e) { return e["name"]; });
      if (same == entries.end()) {
        entries.push_back(entry);
      } else if ((*same)["cluster"]["server"] != entry["cluster"]["server"]) {
        refuse_to_overwrite(path, entry["name"].text());
      } else if (key != "contexts") {
        // A context keeps the namespace that its user chose.
        *same = entry;
      }
    }
  }
}

void merge_talosconfig(Value& into, const Value& minted, const std::string& path) {
  const std::string& name = minted["context"].text();
  const Value& ours = minted["contexts"][name];
  const Value theirs = into["contexts"][name];
  const auto is_ours = [&](const Value& endpoint) {
    return is_one_of(endpoint.text(), ours["endpoints"].to_strings());
  };
  if (!theirs.is_null() && theirs["ca"] != ours["ca"] &&
      std::ranges::none_of(theirs["endpoints"].items(), is_ours)) {
    refuse_to_overwrite(path, name);
  }
  into.set("context", name).at("contexts").set(name, ours);
}

std::string default_path(Environment environment, const Tool& tool) {
  for (const std::string& path : split(environment[tool.variable], ':')) {
    if (!path.empty()) return path;
  }
  if (environment["HOME"].empty())
    throw Error("HOME is not set", "set " + tool.variable + ", or use -o FILE");
  return join_path(environment["HOME"], tool.under_home);
}

ExitStatus deliver(Context& context, const Value& minted, const Tool& tool) {
  const Arguments& arguments = context.arguments();
  if (!arguments.has("--output") && !arguments.has("--merge")) {
    context.console().out(context.wants_json() ? to_pretty_json(minted) : to_yaml(minted));
    return ExitStatus::done;
  }
  const std::string path = arguments.has("--output")
                               ? arguments.value("--output")
                               : default_path(context.runtime().environment, tool);
  Value content;
  if (arguments.has("--merge"))
    content = parse_yaml(read_file_if_present(path).value_or(""), {.file = path});
  if (!content.is_null() && !content.is_map()) {
    throw Error(fmt::format("{} is not a config file, and is left as it is", path), "use -o FILE");
  }
  tool.merge(content, minted, path);
  write_file(path, to_yaml(content), FileAccess::owner_only);
  context.console().err(fmt::format("Wrote credentials for {}, valid for a year, to {}\n",
                                    arguments.value("CLUSTER"), path));
  return ExitStatus::done;
}

ExitStatus kubeconfig(Context& context) {
  node::Cluster& cluster = context.existing_cluster(context.arguments().value("CLUSTER"));
  const std::string url =
      fmt::format("https://{}:6443", cluster.state().get({"fixed", "network.endpoint"}).text());
  const TlsSettings credentials = nodeconfig::kubernetes_credentials(
      cluster.secrets().kubernetes_ca, cluster.outside().clock.now());
  return deliver(context, nodeconfig::kubeconfig(cluster.name(), url, credentials),
                 {"KUBECONFIG", ".kube/config", merge_kubeconfig});
}

ExitStatus talosconfig(Context& context) {
  node::Cluster& cluster = context.existing_cluster(context.arguments().value("CLUSTER"));
  if (node::is_k3s(cluster)) {
    throw Error(ErrorKind::bad_input, fmt::format("cluster {} runs k3s, not Talos", cluster.name()),
                "log in to its nodes with one of its `sshKeys`");
  }
  std::vector<std::string> endpoints;
  for (const vm::VmRecord& record : cluster.state().records()) {
    if (record.role == fleet::Role::control_plane && record.address())
      endpoints.push_back(record.address()->str());
  }
  // One default node, since several commands of talosctl take no more.
  const std::vector<std::string> nodes(endpoints.begin(),
                                       endpoints.begin() + (endpoints.empty() ? 0 : 1));
  return deliver(context,
                 nodeconfig::talosconfig(cluster.name(), cluster.secrets(), endpoints, nodes,
                                         cluster.outside().clock.now()),
                 {"TALOSCONFIG", ".talos/config", merge_talosconfig});
}

std::vector<Parameter> parameters(const std::string& tool) {
  return {
      {"CLUSTER", "The cluster's name"},
      {"-o,--output", "Write this file, readable by you alone", "FILE"},
      {"--merge", "Add to " + tool + "'s own file, or to the one that -o names, and select it"}};
}

}  // namespace

Command kubeconfig_command() {
  return {"kubeconfig", "Mint admin credentials for kubectl", "slipway kubeconfig home --merge",
          parameters("kubectl"), kubeconfig};
}

Command talosconfig_command() {
  return {"talosconfig", "Mint admin credentials for talosctl",
          "slipway talosconfig home -o talosconfig", parameters("talosctl"), talosconfig};
}

}  // namespace slipway::cli
