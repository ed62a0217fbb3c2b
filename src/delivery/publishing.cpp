#include "delivery/publishing.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "fleet/load/git_content.hpp"

namespace slipway::delivery {
namespace {

std::vector<std::string> in_work_tree(const git::Repository& clone,
                                      const std::vector<std::string>& paths) {
  std::vector<std::string> inside;
  for (const std::string& path : paths) {
    if (const auto relative = clone.path_in_work_tree(path)) inside.push_back(*relative);
  }
  return inside;
}

/// The fleet file, what `init` puts beside it, all that it names but for secrets, and the tree.
std::vector<std::string> files_of_the_fleet(const fleet::Fleet& fleet) {
  std::vector<std::string> paths = {
      fleet.source.file(), fleet.lock_path, fleet.gitops->dir.resolved,
      join_path(fleet.directory, ".gitignore"), join_path(fleet.directory, "fleet.schema.json")};
  for (const fleet::Path& path : fleet.named.all) paths.push_back(path.resolved);
  const auto add_public = [&](const fleet::TextOrRef& text) {
    if (text.ref && !text.ref->path.empty()) paths.push_back(text.ref->path);
  };
  if (fleet.gitops->known_hosts) add_public(*fleet.gitops->known_hosts);
  for (const fleet::Cluster& cluster : fleet.clusters)
    std::ranges::for_each(cluster.cloud_init.ssh_keys, add_public);
  return paths;
}

}  // namespace

void refuse_ignored_files(const fleet::Fleet& fleet, const Environment& environment) {
  const std::vector<std::string> copied = fleet::files_copied_to_git(fleet);
  if (copied.empty()) return;
  const git::Repository clone(
      {.directory = fleet.gitops->dir.resolved, .environment = environment});
  const std::vector<std::string> ignored = clone.ignored_among(in_work_tree(clone, copied));
  const auto tree = clone.path_in_work_tree(join_path(fleet.gitops->dir.resolved, "generated"));
  // A repository that ignores the tree too is not where that goes.
  if (ignored.empty() || !tree || clone.is_ignored(*tree)) return;
  throw Error(ErrorKind::bad_input,
              fmt::format("git ignores {}, whose content the GitOps tree would publish",
                          printable(ignored.front())),
              "give what is secret in it under the component's `secrets`, and let git have the "
              "rest");
}

std::optional<Error> why_not_to_publish(const fleet::Fleet& fleet, const git::Repository& clone,
                                        const std::optional<std::string>& remote_commit) {
  std::vector<std::string> own = in_work_tree(clone, files_of_the_fleet(fleet));
  for (const fleet::Cluster& cluster : fleet.clusters) {
    for (const fleet::Component& component : cluster.components) {
      if (component.git && component.git->repo == fleet.gitops->repo)
        own.push_back(component.git->path);
    }
  }
  for (const std::string& path : clone.paths_touched_since(remote_commit)) {
    const auto covers = [&](const std::string& it) { return (path + "/").starts_with(it + "/"); };
    if (std::ranges::any_of(own, covers)) continue;
    return Error(fmt::format("cannot push: that would also publish your commit of {}, which is "
                             "not the fleet's",
                             printable(path)),
                 "if it is meant to go, run `git push` first; else move it to another branch");
  }
  return std::nullopt;
}

}  // namespace slipway::delivery
