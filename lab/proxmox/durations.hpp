#pragma once

// How long tasks take with Pace::real. They are estimates for a small cluster with SSDs on a
// gigabit network, not measurements. With Pace::instant only the waits apply.

#include "base/clock.hpp"

namespace slipway::lab::proxmox::durations {

inline constexpr Duration download = 25s;
/// The copy from the upload's spool file to the storage.
inline constexpr Duration upload_copy = 2s;
/// A create or config task, before its disks.
inline constexpr Duration configure = 500ms;
/// For each blank disk or linked clone.
inline constexpr Duration allocate = 1s;
/// For each disk that is imported, fully cloned or migrated.
inline constexpr Duration copy_disk = 15s;
inline constexpr Duration resize = 1s;
inline constexpr Duration start = 2s;
inline constexpr Duration stop = 1s;
inline constexpr Duration make_template = 2s;
inline constexpr Duration migrate_offline = 2s;
inline constexpr Duration migrate_online = 20s;
inline constexpr Duration destroy = 3s;
inline constexpr Duration delete_volume = 1s;
/// From a request to the HA manager until it acts.
inline constexpr Duration ha_round = 10s;
/// From the loss of a host until HA starts its VMs elsewhere.
inline constexpr Duration ha_fencing = 2min;

// Waits, which are Proxmox's own.
inline constexpr Duration lock_wait = 10s;
inline constexpr Duration clone_lock_wait = 1s;
inline constexpr Duration sample_interval = 10s;
inline constexpr Duration sample_lifetime = 5min;
inline constexpr Duration ticket_lifetime = 2h;

/// With Pace::real, a further task waits for the storage's lock, and may time out.
inline constexpr int allocating_tasks_per_storage = 2;

}  // namespace slipway::lab::proxmox::durations
