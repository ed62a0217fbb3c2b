#pragma once

// The stand-ins in clusters of their own, with nothing of slipway's.

#include <gmock/gmock.h>

#include "base/files.hpp"
#include "lab/inside/pass.hpp"
#include "lab/kube/fake/backend.hpp"
#include "lab/site/manual_clock.hpp"

namespace slipway::lab {

using testing::HasSubstr;

inline constexpr const char* repository_url = "https://git.example.net/me/site.git";

/// One node, which enforces the baseline level as Talos does.
class TestCluster {
 public:
  TestCluster(kube::FakeBackend& backend, const Clock& clock, const std::string& address);

  void apply(const std::string& yaml);
  /// Null if it, or its kind, is missing.
  Value get(const kube::Ref& ref);
  /// Takes YAML.
  void patch(const kube::Ref& ref, const std::string& changes);
  /// What `helm template` gives, hooks included, applied in a namespace that allows anything.
  void install(const std::string& chart, const std::string& ns, const std::string& values = "{}");
  void set_nodes(const std::vector<std::string>& names);

  kube::ClusterConfig config;
  std::shared_ptr<kube::Cluster> cluster;
  kube::Api api;
};

class Rig : public testing::Test, private HttpTransport {
 protected:
  Rig();

  void pass(Duration duration);
  void commit(const git::Tree& files) const { remotes.commit(repository_url, "main", files); }
  /// The message of its Ready condition, after its status, as in "False: not found".
  std::string readiness(const kube::Ref& ref);
  /// Why the first pod of that program waits; "" if it does not.
  std::string waiting_reason(const std::string& program);

  ManualClock clock;
  TempDir folder;
  charts::Repositories repositories;
  git::Remotes remotes{folder.path()};
  inside::Frontage frontage{clock};
  std::map<std::string, inside::Machine> machines;
  /// Answers whatever is not for a cluster.
  std::function<HttpResponse(const HttpRequest&)> services;
  inside::Outside outside;
  kube::FakeBackend backend{clock};
  std::unique_ptr<TestCluster> home;

 private:
  HttpResponse send(const HttpRequest& request) override;
};

std::string config_map(const std::string& name, const std::string& metadata = "namespace: default");
/// In `default`. With a reason, its pod waits for ever.
std::string deployment(const std::string& name, const std::string& waiting = "");

}  // namespace slipway::lab
