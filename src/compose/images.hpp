#pragma once

#include <map>
#include <set>
#include <string>

#include "compose/workspace.hpp"
#include "engine/graph.hpp"
#include "resources/vm/image.hpp"
#include "resources/vm/settings.hpp"

namespace slipway::compose {

/// The boot images of one run, each added to the graph once however many nodes need it.
class Images {
 public:
  Images(Workspace& workspace, engine::Graph& graph) : workspace_(workspace), graph_(graph) {}

  vm::ImageResource& require(const vm::Spec& spec, const vm::VmRecord& record);
  /// Once `last` is done, the cluster gives up the images that none of `nodes` would boot from.
  void release_others(const std::string& cluster, const std::vector<vm::Spec>& nodes,
                      const engine::Resource& last);
  /// Adds those releases, and returns them. Call it after every cluster has had its say.
  std::vector<const engine::Resource*> add_releases();

 private:
  struct Release {
    std::set<std::string> clusters;
    std::vector<const engine::Resource*> after;
  };

  Workspace& workspace_;
  engine::Graph& graph_;
  std::map<std::string, vm::ImageResource*> required_;
  std::map<std::string, Release> releases_;
};

}  // namespace slipway::compose
