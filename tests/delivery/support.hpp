#pragma once

#include <map>
#include <optional>
#include <string>

#include <gmock/gmock.h>

#include "base/text.hpp"
#include "lab/server/http_server.hpp"
#include "tests/harness/world.hpp"

namespace slipway::test {

using Files = std::map<std::string, std::string>;

inline constexpr const char* git_url = "https://git.example.net/me/site.git";

inline std::string gitops_keys(const std::string& engine) {
  return std::string("gitops: {repo: '") + git_url +
         "', password: {env: GIT_PASSWORD}, engine: " + engine + "}";
}

/// A fleet with the one-node cluster `a`. `top` is lines, and `cluster` keys of a flow map.
std::string one_node_fleet(const std::string& cluster, const std::string& top = {});
Outcome apply_with(World& world, const Words& flags = {});
/// Interrupts it after that long, which is cheaper to simulate than a deadline.
Outcome apply_for(World& world, Duration patience, const Words& flags = {});
/// Null when it is not there.
Value live(World& world, const lab::kube::Ref& ref, const std::string& cluster = "a");
std::string secret_value(World& world, const std::string& namespace_name, const std::string& name,
                         const std::string& key, const std::string& cluster = "a");
/// A Deployment's manifest. `pod` is further keys of its pod's metadata, and `spec` of its spec.
std::string deployment(const std::string& name, const std::string& pod = {},
                       const std::string& spec = {});

/// A chart repository on loopback, with charts that a test writes.
class ChartShelf {
 public:
  ChartShelf();

  /// `files` are under the chart's folder.
  void publish(const std::string& name, const std::string& version, const Files& files);
  /// Makes it the mirror of the world's helm.
  void serve(World& world) const;

 private:
  TempDir folder_;
  lab::HttpServer server_;
};

}  // namespace slipway::test
