#include "distro/talos/new_disks.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.hpp"
#include "node/storage/longhorn.hpp"

namespace slipway::talos {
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

bool note_new_longhorn_disks(TalosGuest& guest) {
  node::ClusterState& state = guest.cluster().state();
  if (!state.has_joined(guest.name()) || guest.machine().is_condemned()) return false;
  const std::vector<std::string> earlier = state.node(guest.name()).new_disks;
  std::vector<std::string> names;
  for (const fleet::DataDisk& disk : guest.spec().node.machine.disks) {
    const bool is_new = is_one_of(disk.name, earlier) || guest.machine().awaits_disk(disk.name);
    if (is_new && disk.use == fleet::DiskUse::longhorn) names.push_back(disk.name);
  }
  state.note_for(guest.name(), &node::NodeState::new_disks, names);
  return !names.empty();
}

NewLonghornDisks::NewLonghornDisks(TalosGuest& guest)
    : Resource({guest.cluster().name(), "longhorn", guest.name()}), guest_(guest) {}

std::vector<std::string> NewLonghornDisks::pending() const {
  return guest_.cluster().state().node(guest_.name()).new_disks;
}

engine::Diff NewLonghornDisks::diff() const {
  return {.changes = {{address(), engine::Action::update,
                       "Longhorn is told of disks." + join(pending(), ", disks.")}}};
}

engine::Outcome NewLonghornDisks::act(const engine::ReportTransfer& /*report*/) {
  // Without one, Longhorn finds the disks by the node's annotation when it starts there.
  if (const auto node = node::LonghornNode::find(guest_.cluster(), guest_.name())) {
    if (const auto why = mount()) {
      return engine::Waiting{"the new disks to be mounted", *why, 10min,
                             "check that the VM has disk hotplug on, or run `slipway reboot`"};
    }
    for (const std::string& disk : pending()) {
      const std::string key = node->disk_at(node::mount_path(disk));
      std::string why = why_unusable(node->status_of(key));
      if (key.empty()) {
        Value request;
        request.at("disks")
            .at(node->disks().contains(disk) ? "slipway-" + disk : disk)
            .set("path", node::mount_path(disk))
            .set("diskType", "filesystem")
            .set("allowScheduling", true);
        why = node->change(request).value_or("was added");
      }
      if (why.empty()) continue;
      return engine::Waiting{"Longhorn to take the new disks", printable(disk + " " + why), 10min,
                             "look at the node in Longhorn, then run `slipway apply` to go on"};
    }
  }
  guest_.cluster().state().commit_for(guest_.name(), &node::NodeState::new_disks, {});
  return engine::Done{"told"};
}

std::optional<std::string> NewLonghornDisks::mount() {
  if (!guest_.is_configured()) return guest_.condition();
  const Client client = guest_.client();
  // The rest of the new config may unmount a disk or need a restart, so it waits for the roll.
  nodeconfig::MachineConfig config = guest_.active_config();
  const std::size_t before = config.documents.size();
  const nodeconfig::MachineConfig wanted = guest_.wanted_config();
  for (const Value& document : wanted.documents) {
    const std::string name = nodeconfig::document_name(document);
    if (document["kind"].text() == "UserVolumeConfig" &&
        is_one_of(document["name"].text(), pending()) &&
        std::ranges::count(config.documents, name, nodeconfig::document_name) == 0) {
      config.documents.push_back(document);
    }
  }
  if (config.documents.size() > before) {
    guest_.cluster().state().fence();
    client.apply(config.text(), ApplyMode::no_reboot);
  }
  const std::vector<Volume> volumes = client.volumes();
  for (const std::string& disk : pending()) {
    const auto volume = std::ranges::find(volumes, "u-" + disk, &Volume::id);
    if (volume == volumes.end()) return "Talos has no volume " + disk;
    if (!volume->ready()) {
      return printable(fmt::format("volume {} is {} {}", disk, volume->phase, volume->error));
    }
  }
  return std::nullopt;
}

}  // namespace slipway::talos
