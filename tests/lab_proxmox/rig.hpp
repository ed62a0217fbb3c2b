#pragma once

#include <gmock/gmock.h>

#include "lab/factory/factory.hpp"
#include "lab/proxmox/simulator.hpp"
#include "lab/site/manual_clock.hpp"

namespace slipway::lab::proxmox {

inline const std::string create = "POST N/qemu vmid=100 ";

using ::testing::HasSubstr;

inline const std::string talos_url =
    "https://factory.talos.dev/image/"
    "376567988ad370138ad8b2698212367b8edcb69b5fd68c80be1f2ec7d603b4ba/v1.12.6/nocloud-amd64";

struct FakeGuest : Guest {
  Hardware hardware;
  bool is_hung = false;
  bool is_off = false;

  void tick() override {}
  void hardware_changed(const Hardware& changed) override { hardware = changed; }
  void request_shutdown() override { is_off = !is_hung; }
  [[nodiscard]] bool has_powered_off() const override { return is_off; }
  [[nodiscard]] std::optional<std::vector<GuestInterface>> agent_interfaces() const override;
  [[nodiscard]] std::optional<std::string> agent_read_file(const std::string& path) const override;
  std::optional<GuestCommandResult> agent_run(const std::vector<std::string>& command) override;
};

/// A call, and how its outcome must start. See Rig::run.
struct Step {
  std::string call;
  std::string outcome = "OK";
};

/// The default cluster, with storages `nfs`, `zfs`, `thick` and `ceph`, bridges `narrow`, `plain`
/// and `lonely`, the mapping `gpu` on pve1, local:iso/a.iso and local:import/talos.raw.
ClusterSetup rich_setup(int major = 9);

/// A simulator with a client. A call is written as "POST /path key=value key=value", where the
/// path may start with N for /nodes/pve1, V for its /qemu/, or S for its /storage/.
struct Rig {
  explicit Rig(const ClusterSetup& setup = rich_setup());

  [[nodiscard]] HttpRequest request(const std::string& call) const;
  [[nodiscard]] HttpRequest upload_request(const std::string& storage, const Parameters& fields,
                                           const std::string& name, const std::string& bytes) const;
  HttpResponse send(const std::string& call);
  /// The reply's data. The test fails unless the status is 200.
  Value data(const std::string& call);
  /// "OK", "<status> <reason>[ <parameter>: <problem>]", or "T <exit status>" for a task.
  std::string run(const std::string& call);
  std::string outcome(const HttpResponse& response);
  /// Lets time pass until the task ends.
  std::string wait(const std::string& upid);
  void expect(const std::vector<Step>& steps);
  void pass(Duration duration);

  std::string config(int vmid, const std::string& key);
  FakeGuest& guest(int vmid);
  [[nodiscard]] std::string last_log() const;

  ManualClock clock;
  ImageFactory factory;
  Simulator pve;
  std::string token;
};

}  // namespace slipway::lab::proxmox
