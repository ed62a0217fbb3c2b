#pragma once

// What must hold once an operation has ended, however it got there.

#include "tests/reliability/trial.hpp"

namespace slipway::test {

struct Undisturbed {
  /// The VMs with their devices, the files and the Nodes, without what chance or placement decides.
  std::string end_state;
  /// To anything but local files.
  int writes = 0;

  /// Runs the operation in a branch, and judges it too.
  static Undisturbed of(Trial& trial);
};

/// Nothing is left to do, nothing is doubled or orphaned, the cluster is one and has its data, and
/// nothing foreign was touched. It destroys the cluster, since only that shows all that slipway has
/// lost track of.
void expect_sound_end(Trial& trial, const Undisturbed& expected);

/// Since the trial began, etcd has had quorum and at most one member down.
void expect_quorum_was_kept(Trial& trial);

}  // namespace slipway::test
