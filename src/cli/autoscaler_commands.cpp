#include "cli/autoscaler_commands.hpp"

#include <fmt/core.h>

#include "autoscaler/service/cluster_access.hpp"
#include "autoscaler/service/serve.hpp"
#include "autoscaler/upkeep/provider_config.hpp"
#include "base/files.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "base/yaml.hpp"
#include "cli/context.hpp"
#include "nodeconfig/talos/credentials.hpp"

namespace slipway::cli {
namespace {

std::string listening_address(const Arguments& arguments, const std::string& flag,
                              const char* usual) {
  std::string address = arguments.has(flag) ? arguments.value(flag) : usual;
  const std::vector<std::string> parts = split(address, ':');
  const auto port = parts.size() == 2 ? parse_int(parts[1]).value_or(0) : 0;
  if (port >= 1 && port <= 65535 && Ipv4::parse(parts[0])) return address;
  throw Error(ErrorKind::bad_input,
              fmt::format("{}: \"{}\" is not an address and a port", flag, printable(address)),
              fmt::format("write it as in {}", usual));
}

ExitStatus serve_autoscaler(Context& context) {
  using autoscaler::ClusterAccess;
  const Arguments& arguments = context.arguments();
  const workspace::Runtime& runtime = context.runtime();
  const autoscaler::ServeOptions options{
      listening_address(arguments, "--listen", "0.0.0.0:8086"),
      listening_address(arguments, "--metrics", "127.0.0.1:8087"),
      [&](const std::string& line) { context.console().err(line); }, runtime.is_stopping};
  if (arguments.has("--kubeconfig") == arguments.has("--service-account")) {
    throw Error(ErrorKind::bad_input, "give either --kubeconfig or --service-account",
                "`slipway autoscaler kubeconfig CLUSTER -o FILE` writes the first");
  }
  HttpTransport& http = runtime.outside.http;
  const auto access = arguments.has("--kubeconfig")
                          ? ClusterAccess::from_kubeconfig(http, arguments.value("--kubeconfig"))
                          : ClusterAccess::from_service_account(
                                http, arguments.value("--service-account"), runtime.environment);
  autoscaler::serve(runtime.outside, access->client(), options);
  return ExitStatus::done;
}

ExitStatus mint_autoscaler_kubeconfig(Context& context) {
  const std::string name = context.arguments().value("CLUSTER");
  node::LiveCluster& cluster = context.existing_cluster(name);
  const fleet::Cluster* spec = context.workspace().fleet().find_cluster(name);
  if (spec == nullptr || !spec->autoscaler || spec->autoscaler->endpoint.empty()) {
    throw Error(ErrorKind::bad_input,
                fmt::format("cluster {} expects no provider outside it", name),
                "give it an autoscaled pool and autoscaler.endpoint, and run `slipway apply`");
  }
  const std::string server = nodeconfig::kubernetes_url(spec->network.endpoint);
  const Value minted = autoscaler::provider_kubeconfig(cluster, server);
  if (!context.arguments().has("--output")) {
    context.console().out(context.wants_json() ? to_pretty_json(minted) : to_yaml(minted));
    return ExitStatus::done;
  }
  const std::string path = context.arguments().value("--output");
  write_file(path, to_yaml(minted), FileAccess::owner_only);
  context.console().err(fmt::format("Wrote the credentials of {}'s provider to {}\n", name, path));
  return ExitStatus::done;
}

}  // namespace

std::vector<Command> autoscaler_commands() {
  return {
      {"autoscaler serve",
       "Make and remove on-demand nodes for cluster-autoscaler",
       "slipway autoscaler serve --kubeconfig /etc/slipway/home.kubeconfig",
       {{"--kubeconfig", "Outside the cluster: what `autoscaler kubeconfig` wrote", "FILE"},
        {"--service-account", "In a pod: the folder with its token and ca.crt", "DIR"},
        {"--listen", "Where cluster-autoscaler calls (0.0.0.0:8086)", "ADDRESS:PORT"},
        {"--metrics", "Where /healthz, /readyz and /metrics are (127.0.0.1:8087)", "ADDRESS:PORT"}},
       serve_autoscaler},
      {"autoscaler kubeconfig",
       "Mint the credentials of a provider that runs outside its cluster",
       "slipway autoscaler kubeconfig home -o home.kubeconfig",
       {{"CLUSTER", "The cluster's name"},
        {"-o,--output", "Write this file, readable by you alone", "FILE"}},
       mint_autoscaler_kubeconfig}};
}

}  // namespace slipway::cli
