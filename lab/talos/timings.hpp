#pragma once

#include "base/clock.hpp"
#include "lab/machine/guest.hpp"

namespace slipway::lab::talos {

/// How long one step of a node takes at each pace. Even `instant` is never zero, so a client that
/// takes an accepted request for a finished one is caught. The `real` column is an estimate for a
/// small VM on SSDs with a fast line; none of it was measured on hardware.
struct Timing {
  Duration instant;
  Duration real;

  [[nodiscard]] Duration at(Pace pace) const { return pace == Pace::real ? real : instant; }
};

namespace timings {

// clang-format off
inline constexpr Timing boot          {200ms, 20s};   ///< Power on, until machined runs.
inline constexpr Timing start_api     { 50ms,  3s};   ///< A config is taken, until apid listens.
inline constexpr Timing start_services{100ms,  7s};   ///< Then until Bootstrap is allowed.
inline constexpr Timing install       {200ms, 45s};   ///< Pull and run the installer.
inline constexpr Timing start_etcd    {100ms,  5s};
inline constexpr Timing join_etcd     {300ms, 10s};   ///< A peer is found, until it adds a learner.
inline constexpr Timing promote       {200ms,  5s};   ///< Learner to voter.
inline constexpr Timing take_vip      { 50ms,  3s};
inline constexpr Timing start_kubelet {100ms, 15s};   ///< Also after its image changes.
inline constexpr Timing start_pods    {100ms, 30s};   ///< kube-apiserver, also after a change.
inline constexpr Timing stop_services {200ms, 10s};   ///< Before each reboot, reset or power off.
inline constexpr Timing fatal_pause   {  10s, 10s};   ///< Talos's wait before it reboots on an error.
inline constexpr Timing drain_limit   { 5min, 5min};  ///< Then Talos goes on with pods still there.
// clang-format on

}  // namespace timings

}  // namespace slipway::lab::talos
