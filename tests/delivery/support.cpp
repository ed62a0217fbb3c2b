#include "tests/delivery/support.hpp"

#include <fmt/core.h>

#include "base/encoding.hpp"
#include "base/process.hpp"
#include "tests/support/paths.hpp"

namespace slipway::test {

std::string one_node_fleet(const std::string& cluster, const std::string& top) {
  return "version: 1\nname: site\n"
         "proxmox: {endpoint: 'https://pve.example.net:8006', storage: local-lvm}\n" +
         top + "\nclusters:\n  a: {network: {subnet: 10.1.0.0/24}, controlPlane: {count: 1}, " +
         cluster + "}\n";
}

Outcome apply_with(World& world, const Words& flags) {
  Words words = {"apply", "--yes"};
  words.insert(words.end(), flags.begin(), flags.end());
  return world.run(words);
}

Outcome apply_for(World& world, Duration patience, const Words& flags) {
  world.on_tick = [&world, end = world.clock().elapsed() + patience] {
    world.is_stopping = world.clock().elapsed() > end;
  };
  Outcome outcome = apply_with(world, flags);
  world.on_tick = {};
  return outcome;
}

Value live(World& world, const lab::kube::Ref& ref, const std::string& cluster) {
  lab::kube::Api api = world.kube(cluster);
  return api.knows(ref.api_version, ref.kind) ? api.get(ref).value_or(Value()) : Value();
}

std::string secret_value(World& world, const std::string& namespace_name, const std::string& name,
                         const std::string& key, const std::string& cluster) {
  const Value secret = live(world, {"v1", "Secret", namespace_name, name}, cluster);
  return base64_decode(secret["data"][key].text()).value();
}

std::string deployment(const std::string& name, const std::string& pod, const std::string& spec) {
  return fmt::format(R"(---
apiVersion: apps/v1
kind: Deployment
metadata: {{name: {0}}}
spec:
  selector: {{matchLabels: {{app: {0}}}}}
  template:
    metadata: {{labels: {{app: {0}}}, {1}}}
    spec: {{containers: [{{name: main, image: example.net/{0}}}], {2}}}
)",
                     name, pod, spec);
}

ChartShelf::ChartShelf()
    : server_({}, [this](const HttpRequest& request) {
        const auto file = read_file_if_present(folder_ / split(request.url, '/').back());
        return file ? HttpResponse{.body = *file} : HttpResponse{404};
      }) {}

void ChartShelf::publish(const std::string& name, const std::string& version, const Files& files) {
  const TempDir source;
  write_file(source / "Chart.yaml",
             fmt::format("{{apiVersion: v2, name: {}, version: {}}}", name, version));
  for (const auto& [path, text] : files) write_file(source / path, text);
  for (const Words& words :
       {Words{tool("helm"), "package", source.path()}, Words{tool("helm"), "repo", "index", "."}}) {
    const CommandResult result = run({words, {{"HOME", source.path()}}, folder_.path()});
    if (result.status != 0) throw Error(result.err);
  }
}

void ChartShelf::serve(World& world) const {
  world.environment["PATH"] = parent_path(tool("helm")) + ":" + current_environment()["PATH"];
  world.environment["SLIPWAY_CHART_MIRROR"] = server_.origin();
}

}  // namespace slipway::test
