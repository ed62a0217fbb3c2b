#include "resources/node/new_disks.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.hpp"
#include "resources/node/longhorn.hpp"

namespace slipway::node {
namespace {

/// Why Longhorn cannot use the disk yet, or "".
std::string why_unusable(const Value& status) {
  for (const Value& condition : status["conditions"].items()) {
    if (condition["type"].text() != "Ready") continue;
    return condition["status"].text() == "True" ? ""
                                                : "is not ready: " + condition["message"].text();
  }
  return "has not been examined";
}

}  // namespace

bool note_new_longhorn_disks(Machine& machine) {
  ClusterState& state = machine.cluster().state();
  if (!state.has_joined(machine.name()) || machine.vm().is_condemned()) return false;
  const std::vector<std::string> earlier = state.node(machine.name()).new_disks;
  const auto& assigned = machine.vm().record().disks;
  std::vector<std::string> names;
  for (const fleet::DataDisk& disk : machine.spec().node.machine.disks) {
    const bool is_new = is_one_of(disk.name, earlier) ||
                        (assigned.contains(disk.name) && !assigned.at(disk.name).is_requested);
    if (is_new && disk.use == fleet::DiskUse::longhorn) names.push_back(disk.name);
  }
  state.note_for(machine.name(), &NodeState::new_disks, names);
  return !names.empty();
}

NewLonghornDisks::NewLonghornDisks(Machine& machine)
    : Resource({machine.cluster().name(), "longhorn", machine.name()}), machine_(machine) {}

std::vector<std::string> NewLonghornDisks::pending() const {
  return machine_.cluster().state().node(machine_.name()).new_disks;
}

engine::Diff NewLonghornDisks::diff() const {
  return {.changes = {{address(), engine::Action::update,
                       "Longhorn is told of disks." + join(pending(), ", disks.")}}};
}

engine::Outcome NewLonghornDisks::act(const engine::ReportTransfer& /*report*/) {
  // Without one, Longhorn finds the disks by the node's annotation when it starts there.
  if (const auto node = LonghornNode::find(machine_.cluster(), machine_.name())) {
    if (const auto why = mount()) {
      return engine::Waiting{"the new disks to be mounted", *why, 10min,
                             "check that the VM has disk hotplug on, or run `slipway reboot`"};
    }
    for (const std::string& disk : pending()) {
      const std::string key = node->disk_at(mount_path(disk));
      std::string why = why_unusable(node->status_of(key));
      if (key.empty()) {
        Value request;
        request.at("disks")
            .at(node->disks().contains(disk) ? "slipway-" + disk : disk)
            .set("path", mount_path(disk))
            .set("diskType", "filesystem")
            .set("allowScheduling", true);
        why = node->change(request).value_or("was added");
      }
      if (why.empty()) continue;
      return engine::Waiting{"Longhorn to take the new disks", printable(disk + " " + why), 10min,
                             "look at the node in Longhorn, then run `slipway apply` to go on"};
    }
  }
  machine_.cluster().state().commit_for(machine_.name(), &NodeState::new_disks, {});
  return engine::Done{"told"};
}

std::optional<std::string> NewLonghornDisks::mount() {
  if (!machine_.is_configured()) return machine_.condition();
  const talos::Client client = machine_.client();
  // The rest of the new config may unmount a disk or need a restart, so it waits for the roll.
  nodeconfig::MachineConfig config = machine_.active_config();
  const std::size_t before = config.documents.size();
  const nodeconfig::MachineConfig wanted = machine_.wanted_config();
  for (const Value& document : wanted.documents) {
    const std::string name = nodeconfig::document_name(document);
    if (document["kind"].text() == "UserVolumeConfig" &&
        is_one_of(document["name"].text(), pending()) &&
        std::ranges::count(config.documents, name, nodeconfig::document_name) == 0) {
      config.documents.push_back(document);
    }
  }
  if (config.documents.size() > before) {
    machine_.cluster().state().fence();
    client.apply(config.text(), talos::ApplyMode::no_reboot);
  }
  const std::vector<talos::Volume> volumes = client.volumes();
  for (const std::string& disk : pending()) {
    const auto volume = std::ranges::find(volumes, "u-" + disk, &talos::Volume::id);
    if (volume == volumes.end()) return "Talos has no volume " + disk;
    if (!volume->ready()) {
      return printable(fmt::format("volume {} is {} {}", disk, volume->phase, volume->error));
    }
  }
  return std::nullopt;
}

}  // namespace slipway::node
