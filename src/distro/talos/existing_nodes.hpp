#pragma once

// Finding out which VM is which node in a Talos cluster that another tool made.

#include <string>
#include <vector>

#include "machine/vm/adoption.hpp"
#include "workspace/workspace.hpp"

namespace slipway::talos {

/// A Kubernetes Node that runs in a VM.
struct ExistingNode {
  std::string hostname;
  fleet::Role role = fleet::Role::worker;
  Ipv4 address;
  vm::FoundVm vm;
  std::optional<Version> kubelet;
  /// Its name in the fleet file, or "" if the file has no node for it.
  std::string node = {};
};

/// By VMID. The cluster's draft state must hold its secrets. `findings` gets each Node that is in
/// no VM, or that the file has no place for.
std::vector<ExistingNode> find_existing_nodes(Workspace& workspace, const fleet::Cluster& spec,
                                              engine::Diff& findings);

}  // namespace slipway::talos
