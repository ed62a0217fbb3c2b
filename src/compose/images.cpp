#include "compose/images.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.hpp"
#include "nodeconfig/talos/schematic.hpp"

namespace slipway::compose {
namespace {

nodeconfig::TalosImage image_of(const vm::Spec& spec) {
  return nodeconfig::talos_image(spec.fleet, spec.cluster, spec.node.talos);
}

/// Ends with the point before the format.
std::string file_stem(const nodeconfig::TalosImage& image) {
  return fmt::format("talos-{}-{}.", image.version.str(), image.schematic_id.substr(0, 12));
}

}  // namespace

vm::ImageResource& Images::require(const vm::Spec& spec, const vm::VmRecord& record) {
  const nodeconfig::TalosImage talos = image_of(spec);
  // Proxmox decompresses nothing that it imports, and qcow2 is small without.
  const bool is_iso = record.boot == fleet::Boot::iso;
  const std::string format = is_iso ? "iso" : "qcow2";
  const std::string& storage = spec.fleet.proxmox.image_storage;
  const proxmox::Storage* found = workspace_.inventory().facts(record.host).find_storage(storage);
  factory::Client& factory = workspace_.factory();
  const vm::Image image{
      {record.host, storage, is_iso ? "iso" : "import", file_stem(talos) + format},
      found != nullptr && found->is_shared,
      talos.url(format),
      [&factory, text = nodeconfig::schematic_for(spec.node.talos).text(),
       id = talos.schematic_id] { factory.submit(text, id); }};
  vm::ImageResource*& resource = required_[image.key()];
  if (resource == nullptr) {
    resource = &graph_.add<vm::ImageResource>(spec.cluster.name, workspace_.proxmox(), factory,
                                              workspace_.repository(), image);
  }
  resource->add_user(spec.cluster.name);
  return *resource;
}

void Images::release_others(const std::string& cluster, const std::vector<vm::Spec>& nodes,
                            const engine::Resource& last) {
  std::set<std::string> stems;
  for (const vm::Spec& spec : nodes) stems.insert(file_stem(image_of(spec)));
  const Value shared = workspace_.repository().read(state::shared_document).data;
  for (const std::string& key : vm::images_used_by(shared, cluster)) {
    if (std::ranges::any_of(stems, [&](const std::string& stem) { return contains(key, stem); }))
      continue;
    releases_[key].clusters.insert(cluster);
    releases_[key].after.push_back(&last);
  }
}

std::vector<const engine::Resource*> Images::add_releases() {
  std::vector<const engine::Resource*> added;
  for (const auto& [key, release] : releases_) {
    // While another cluster is taking an image up, giving it up waits for a later run.
    if (required_.contains(key)) continue;
    const auto& resource = graph_.add<vm::ImageRelease>(
        workspace_.proxmox(), workspace_.repository(), key, release.clusters);
    for (const engine::Resource* earlier : release.after) graph_.order(*earlier, resource);
    added.push_back(&resource);
  }
  return added;
}

}  // namespace slipway::compose
