#pragma once

// The whole program and the simulated site, with real MinIO and Vault behind the fleet's addresses.

#include <string>

#include <gmock/gmock.h>

#include "clients/s3/bucket.hpp"
#include "lab/run/real_services.hpp"
#include "tests/harness/platform/platform.hpp"

namespace slipway::test {

inline constexpr const char* s3_keys = "s3: {minio: {endpoint: https://s3.example.net:9000}}\n";
inline constexpr const char* state_in_s3 = "state: {s3: minio, bucket: state, prefix: home}\n";
inline constexpr const char* openbao_keys =
    "secrets: {openbao: {address: https://bao.example.net:8200, mount: kv}}\n";
inline constexpr const char* unifi_keys = "unifi: {endpoint: https://unifi.example.net}\n";
inline constexpr const char* two_clusters =
    "clusters:\n  a: {network: {vlan: 10}}\n  b: {network: {vlan: 11}}\n";

/// The fleet `home`, whose clusters have one node unless they say more.
std::string fleet_with(const Words& further_keys);

class Estate {
 public:
  explicit Estate(const Words& further_keys, const WorldOptions& options = {});

  Outcome run(const Words& words) { return world.run(words); }
  /// Runs `during` once, in the middle of the command, when it is about to make a VM.
  Outcome run_interrupted_by(const Words& words, const std::function<void()>& during);
  s3::Bucket bucket(const std::string& name);
  /// The objects in that folder of a bucket, by key.
  std::map<std::string, std::string> objects(const std::string& name,
                                             const std::string& prefix = {});
  /// With the root token. Returns the reply's `data`.
  Value vault(const std::string& method, const std::string& path, const Value& body = {});
  /// Every secret in the mount `kv`, by path.
  Value vault_secrets(const std::string& folder = {});
  /// All that slipway can change in Proxmox, UniFi and Vault.
  Value snapshot();

  World world;
  /// For a fleet with components. It then runs the Vault.
  std::unique_ptr<Platform> platform;
  lab::RealServices services;
};

}  // namespace slipway::test
