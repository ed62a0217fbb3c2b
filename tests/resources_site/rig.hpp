#pragma once

// The site's resources without VMs: simulated Proxmox, UniFi and Kubernetes, and real Vault and
// MinIO for the tests that start them.

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/apply.hpp"
#include "lab/kube/fake/backend.hpp"
#include "lab/proxmox/simulator.hpp"
#include "lab/services/minio.hpp"
#include "lab/services/vault.hpp"
#include "lab/site/manual_clock.hpp"
#include "lab/unifi/simulator.hpp"
#include "site/site.hpp"
#include "tests/support/hooked_transport.hpp"
#include "transport/curl_transport.hpp"

namespace slipway::site {

using Lines = std::vector<std::string>;

class Rig {
 public:
  enum class Goal { apply, destroy, check };

  explicit Rig(const lab::proxmox::ClusterSetup& setup = lab::proxmox::default_setup());

  /// Adds the fleet's name, Proxmox and UniFi, and whichever of `vault` and `minio` run.
  void load(const std::string& rest_of_fleet, const std::string& proxmox_keys = "");
  /// Each change as "action kind name", each warning, and each refusal after "refused: ".
  Lines plan(Goal goal = Goal::apply, const Lines& clusters = {});
  /// The refusals, or else the failures.
  Lines run(Goal goal = Goal::apply, const Lines& clusters = {});

  /// All that slipway can change in Proxmox, UniFi, Vault and MinIO.
  Value snapshot();
  Value state_of(const std::string& cluster);
  kube::Client& kube_of(const std::string& cluster);
  std::unique_ptr<s3::Bucket> bucket(const std::string& name);

  ManualClock clock;
  lab::proxmox::Simulator proxmox;
  lab::unifi::Simulator unifi;
  std::optional<lab::Vault> vault;
  std::optional<lab::Minio> minio;
  Environment environment;
  fleet::Fleet fleet;

  /// When set, the run dies at that write, to state or to a server, counting from 0.
  std::optional<int> dies_at;
  /// When set, that write to a server takes effect and gets no reply.
  std::optional<int> loses_reply_to;
  /// Every plan, event and error so far.
  std::string output;

 private:
  class Store;
  struct Kubernetes {
    pki::Identity ca;
    std::shared_ptr<lab::kube::Cluster> cluster;
    std::unique_ptr<kube::Client> client;
  };

  Lines execute(Goal goal, Lines clusters, bool only_plans);
  HttpResponse send(const HttpRequest& request);
  HttpResponse route(const HttpRequest& request);
  void count_write();
  Kubernetes& kubernetes_of(const std::string& cluster);
  Value vault_secrets(const std::string& folder);
  state::Repository repository();

  transport::CurlTransport curl_;
  test::HookedTransport http_;
  lab::kube::FakeBackend backend_;
  std::map<std::string, Kubernetes> clusters_;
  std::map<std::string, std::string> documents_;
  Secret key_;
  bool is_dead_ = false;
};

inline constexpr auto destroy = Rig::Goal::destroy;

}  // namespace slipway::site
