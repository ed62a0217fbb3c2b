#pragma once

#include <limits>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/clock.hpp"

namespace slipway::lab::proxmox {

/// A count that never runs out.
inline constexpr int always = std::numeric_limits<int>::max();

/// Strikes the next `count` matching requests, after letting `skip` of them through.
struct RequestFault {
  enum class Effect {
    lose_reply,  ///< The call takes effect, and the answer is 596.
    refuse,      ///< The call does not run, and the answer is `status` and `reason`.
  };

  /// Empty for any.
  std::string method = {};
  /// The whole decoded path after /api2/json; `*` stands for any text.
  std::string path = "*";
  Effect effect = Effect::lose_reply;
  int count = 1;
  int skip = 0;
  int status = 500;
  std::string reason = "got no worker upid - start worker failed";
};

/// Strikes the next `count` matching tasks, after letting `skip` of them through.
struct TaskFault {
  enum class Effect {
    fail,  ///< It ends with `message`, and cleans up as the real task does.
    warn,  ///< It works, logs `message`, and ends with "WARNINGS: 1".
    slow,  ///< It takes `delay` longer, holding its locks.
  };

  /// As in "qmcreate"; empty for any.
  std::string type = {};
  /// The id in the UPID, usually a VMID; empty for any.
  std::string id = {};
  Effect effect = Effect::fail;
  int count = 1;
  int skip = 0;
  std::string message = "got unexpected control message";
  Duration delay = 5min;
};

/// Standing faults. Edit them at any time; counts go down as they strike.
struct Faults {
  std::vector<RequestFault> requests;
  std::vector<TaskFault> tasks;
  /// Nothing can be written and no VM can start. Also true while half of the hosts are down.
  bool no_quorum = false;
  /// By storage: how many of the next allocations time out on its lock.
  std::map<std::string, int> storage_lock_timeouts;
  /// "storage" on every host, or "host/storage".
  std::set<std::string> offline_storages;
  /// For this many create or clone calls, another client takes the requested VMID just before.
  int stolen_vmids = 0;
  /// Every server answers the hosts' downloads with 403.
  bool downloads_refused = false;
  /// How long after power on a guest agent stays silent.
  Duration agent_delay = 0s;
  /// How many of the next guest agent commands time out.
  int agent_timeouts = 0;
  /// The sampled fields of /cluster/resources stop following the VMs.
  bool sampler_stalled = false;
  /// These work, and their status daemon has long been silent.
  std::set<std::string> unreported_hosts;
};

}  // namespace slipway::lab::proxmox
