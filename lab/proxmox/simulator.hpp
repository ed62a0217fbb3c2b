#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "base/http.hpp"
#include "base/url.hpp"
#include "base/value.hpp"
#include "lab/machine/guest.hpp"
#include "lab/proxmox/faults.hpp"
#include "lab/proxmox/setup.hpp"

namespace slipway::lab::proxmox {

/// A host's own GET or HEAD, with redirects followed and the body in the response. Throws
/// TransportError when nothing answers. It runs inside handle() or tick().
using Fetch = std::function<HttpResponse(const std::string& host, const HttpRequest& request)>;

/// A VM as it is now, whatever a client may see of it.
struct VmView {
  int vmid = 0;
  std::string name;
  std::string host;
  std::string pool;
  bool is_running = false;
  bool is_template = false;
  /// Without pending changes.
  std::map<std::string, std::string> config;
  /// A key that waits to be deleted has an empty value.
  std::map<std::string, std::string> pending;
  /// How often it has been powered on.
  int starts = 0;
};

struct TaskView {
  std::string upid;
  std::string type;
  std::string id;
  std::string host;
  /// Empty while it runs.
  std::string exit_status;
  std::vector<std::string> log;
};

/// A VM of a real Proxmox, as that reports it.
struct Twin {
  int vmid = 0;
  /// Without pending changes. Empty once the VM is gone.
  std::map<std::string, std::string> config = {};
  /// The `meta`, `network` and `user` parts of its cloud-init drive, for the next start.
  std::map<std::string, std::string> cloud_init = {};
  /// Given a slot and the volume id in it. Never returns null.
  std::function<std::shared_ptr<Volume>(const std::string&, const std::string&)> find_volume = {};
};

struct Cluster;

/// A Proxmox VE cluster without sockets or threads: its owner makes one call at a time. Nothing
/// here sleeps. A task returns its UPID at once and ends on a later tick(). Guests are made,
/// ticked and destroyed inside these calls, and must not call back.
class Simulator {
 public:
  /// Throws Error for a setup that Proxmox would refuse. Running guests power on here.
  Simulator(const ClusterSetup& setup, const Clock& clock, PowerOn power_on, Fetch fetch);
  Simulator(const Simulator&) = delete;
  Simulator& operator=(const Simulator&) = delete;
  ~Simulator();

  /// Answers a request that reached the host of that name; of the URL, only path and query
  /// matter. Throws TransportError (unreachable) while that host is down.
  HttpResponse handle(const std::string& connected_host, const HttpRequest& request);
  /// Ticks every guest, and lets tasks and the status sampler catch up with the clock.
  void tick();

  /// What an administrator does by hand: the call runs as root@pam, past request and task faults,
  /// and its task ends at once unless it must wait for a guest or a lock. `path` is as in
  /// "/nodes/pve1/qemu". Returns the reply's data; throws Error if the call or its task fails.
  Value administer(const std::string& method, const std::string& path,
                   const Parameters& parameters = {});

  Faults& faults();
  /// A host that goes down cuts its guests' power and kills its tasks. When it comes back, it
  /// starts the VMs that have `onboot`.
  void set_host_up(const std::string& host, bool up);
  /// As HA recovery does: the VM loses power, moves, and starts again if it was running or its
  /// host is down. Disks on local storage move too, as if replicated.
  void relocate(int vmid, const std::string& host);
  /// QEMU holds the guest still, in a state such as "io-error", until it is resumed or stopped.
  void pause(int vmid, const std::string& state);
  /// Leaves a lock such as "backup" in the config. An empty name is `qm unlock`.
  void set_config_lock(int vmid, const std::string& lock);
  /// As editing the files under /etc/pve does, past every check.
  void set_config(int vmid, const std::string& key, const std::string& value);
  void set_token_secret(const std::string& token, const std::string& secret);
  /// Makes, changes or removes the VM of that id without any check, and leaves its power as it is.
  void mirror(const Twin& twin);

  /// All that a client can change: `vms`, `volumes`, `files`, `storages`, `pools`, `users`,
  /// `roles`, `acls`, `tokens` and `ha`, each a map. Holds no time, task or secret.
  [[nodiscard]] Value snapshot() const;
  [[nodiscard]] const ClusterSetup& setup() const;
  [[nodiscard]] bool is_host_up(const std::string& host) const;
  /// By VMID, without containers.
  [[nodiscard]] std::vector<VmView> vms() const;
  [[nodiscard]] std::optional<VmView> find_vm(int vmid) const;
  /// The first of that name.
  [[nodiscard]] std::optional<VmView> find_vm(const std::string& name) const;
  /// Null unless the VM runs.
  [[nodiscard]] Guest* guest(int vmid) const;
  /// A disk or file as that host sees it, or null.
  [[nodiscard]] std::shared_ptr<Volume> find_volume(const std::string& host,
                                                    const std::string& volume_id) const;
  /// Oldest first.
  [[nodiscard]] std::vector<TaskView> tasks() const;
  [[nodiscard]] bool has_running_tasks() const;

 private:
  std::unique_ptr<Cluster> cluster_;
};

}  // namespace slipway::lab::proxmox
