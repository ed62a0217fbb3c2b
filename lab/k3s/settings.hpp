#pragma once

// How k3s reads its config file and its CAs. Each function throws Error, in k3s's words, for what
// k3s would exit on.

#include <string>
#include <vector>

#include "base/clock.hpp"
#include "lab/k3s/cloud_init.hpp"
#include "lab/kube/config.hpp"

namespace slipway::lab::k3s {

struct Token {
  /// Empty for a bare password.
  std::string ca_hash;
  std::string user;
  std::string password;

  static Token parse(const std::string& text);
};

class Settings {
 public:
  Settings() = default;
  explicit Settings(const System& system);

  [[nodiscard]] const Value& operator[](std::string_view key) const { return config_[key]; }
  /// The values of a flag that may repeat, each also split at commas.
  [[nodiscard]] std::vector<std::string> list(std::string_view key) const;
  [[nodiscard]] bool disables(const std::string& part) const;
  /// What all servers must agree on.
  [[nodiscard]] Value critical() const;
  /// Labels, taints and the cloud provider.
  [[nodiscard]] kube::Kubelet kubelet() const;
  /// For the server that starts etcd. CAs that it was not given are made up.
  [[nodiscard]] kube::ClusterConfig cluster(const System& system, Time now) const;
  /// What k3s ships and has not been told to leave out.
  [[nodiscard]] std::vector<Value> packaged_objects() const;

 private:
  Value config_;
};

/// Whether k3s could have made a release of that name.
bool is_release(const std::string& name);

}  // namespace slipway::lab::k3s
