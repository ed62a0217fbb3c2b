#pragma once

// A site with an administrator who builds a cluster by hand, from configs that talosctl makes.

#include <cstdint>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "base/files.hpp"
#include "base/process.hpp"
#include "lab/kube/fake/backend.hpp"
#include "lab/site/manual_clock.hpp"
#include "lab/site/site.hpp"

namespace slipway::lab::bench {

// Protobuf by hand, so that field numbers do not come from the code under test.
std::string text_field(int number, const std::string& value);
std::string number_field(int number, std::uint64_t value);
/// Follows the field numbers inward, and gives every value of the last. Numbers come as decimals.
std::vector<std::string> fields(const std::string& message, const std::vector<int>& path);
/// The first of them, or "".
std::string field(const std::string& message, const std::vector<int>& path);

/// The code's number, a space and the error.
std::string outcome(const RpcResponse& response);
MATCHER_P2(Refused, code, words, "") {
  *result_listener << outcome(arg);
  return arg.code == code && arg.error.find(words) != std::string::npos;
}
MATCHER(Accepted, "") {
  *result_listener << outcome(arg);
  return arg.code == RpcCode::ok;
}

/// One cluster's secrets, and real talosctl.
class Talosctl {
 public:
  Talosctl();
  [[nodiscard]] CommandResult run(std::vector<std::string> arguments) const;
  /// `type` is controlplane, worker or talosconfig.
  [[nodiscard]] std::string generate(const std::string& type, const std::string& endpoint,
                                     const std::string& contract = "v1.12",
                                     const std::string& patch = {}) const;
  [[nodiscard]] TlsSettings client(const std::string& role, Time now,
                                   Duration lifetime = 1000h) const;

  TempDir folder;
  pki::Identity os_ca;
  pki::Identity kubernetes_ca;
};

/// Merges YAML into the main document, where null removes a key, and adds any further documents.
std::string edited(const std::string& config, const std::string& changes);

/// Node N has VMID 100 + N, the name nN, and the address that ends in 10 + N.
class Bench : public testing::Test {
 protected:
  explicit Bench(std::string network = "192.0.2.", Pace pace = Pace::instant);

  [[nodiscard]] std::string address(int node) const;
  [[nodiscard]] std::string vip() const { return network_ + "2"; }
  [[nodiscard]] std::string installer(const std::string& version) const;
  /// Uploads a file, and gives its volume id.
  std::string upload(const std::string& content, const std::string& name, const std::string& bytes);
  /// A nocloud image from the factory, with the guest agent.
  std::string image(const std::string& version = "v1.12.6", const std::string& format = "raw");
  /// A running VM. An empty value in `changes` leaves that option out.
  void create(int node, const Parameters& changes = {}, const std::string& version = "v1.12.6");
  Value administer(int node, const std::string& method, const std::string& below,
                   const Parameters& parameters = {});
  void pass(Duration duration = 1s, int times = 4);

  std::string control_plane_config(const std::string& contract = "v1.12");
  std::string worker_config();
  RpcResponse call(int node, const std::string& method, const std::string& message = {},
                   const std::multimap<std::string, std::string>& metadata = {});
  RpcResponse call_with(const TlsSettings& tls, int node, const std::string& method,
                        const std::string& message = {});
  RpcResponse apply(int node, const std::string& config, int mode = 1, bool is_dry_run = false);
  RpcResponse apply_first(int node, const std::string& config, int mode = 1);
  /// The resource's `proto_spec`.
  std::string resource(int node, const std::string& space, const std::string& type,
                       const std::string& id, bool is_insecure = false);
  /// Control planes from node 1, then workers; bootstrapped and settled.
  void build_cluster(int control_planes, int workers, const std::string& version = "v1.12.6");

  talos::NodeView view(int node);
  std::string console(int node);
  kube::Api kubernetes();

  std::string network_;
  Talosctl talosctl_;
  ManualClock clock_;
  kube::FakeBackend backend_{clock_};
  Site site_;
  std::string schematic_;
  TlsSettings admin_;
  std::map<std::string, std::string> made_;
};

}  // namespace slipway::lab::bench
