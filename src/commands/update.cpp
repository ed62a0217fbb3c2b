#include "commands/update.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "catalog/catalog.hpp"
#include "fleet/model/versions.hpp"
#include "gitops/declared.hpp"
#include "platform/resolve.hpp"

namespace slipway::commands {
namespace {

constexpr const char* stated_in_file = "the fleet file states it";
constexpr const char* not_yet_applied = "the last change has not been applied";

class Updater {
 public:
  Updater(const fleet::Cluster& cluster, const fleet::ClusterLock& runs, fleet::ClusterLock& entry)
      : cluster_(cluster), runs_(runs), entry_(entry) {}

  void talos() {
    const Version from = cluster_.talos.version;
    const Version recommended = fleet::default_talos();
    if (from >= recommended) return;
    const Version to =
        fleet::find_talos_release({1, std::min(from.minor + 1, recommended.minor), 0})->version();
    const Version kubernetes = runs_.kubernetes.value_or(cluster_.kubernetes);
    std::string reason;
    if (cluster_.talos.version_origin == fleet::Origin::file) {
      reason = stated_in_file;
    } else if (runs_.talos.value_or(from) != from) {
      reason = not_yet_applied;
    } else if (!fleet::talos_runs_kubernetes(to, kubernetes)) {
      reason = fmt::format("{} does not run Kubernetes {}", to.str(), kubernetes.str());
    }
    if (add("talos", from.str(), to.str(), recommended.str(), reason)) entry_.talos = to;
  }

  /// Only the file moves it, since that rewrites every node's config.
  void contract() {
    const std::string to = fmt::format("1.{}", fleet::document_contract);
    if (cluster_.talos.version.minor < fleet::document_contract ||
        cluster_.talos.contract >= fleet::document_contract)
      return;
    add("contract", fmt::format("1.{}", cluster_.talos.contract), to, to,
        "to move, state talos.contract: " + to);
  }

  void kubernetes() {
    const Version from = cluster_.kubernetes;
    const Version recommended = platform::recommended_kubernetes(cluster_, fleet::default_talos());
    if (Version{from.major, from.minor, from.patch} >= recommended) return;
    const Version to = fleet::kubernetes_release(std::min(from.minor + 1, recommended.minor));
    std::string reason;
    if (cluster_.kubernetes_origin == fleet::Origin::file) {
      reason = stated_in_file;
    } else if (runs_.kubernetes.value_or(from) != from) {
      reason = not_yet_applied;
    } else if (entry_.talos && !fleet::talos_runs_kubernetes(*entry_.talos, to)) {
      reason = fmt::format("Talos {} does not run {}", entry_.talos->str(), to.str());
    }
    if (add("kubernetes", from.str(), to.str(), recommended.str(), reason)) entry_.kubernetes = to;
  }

  void chart(const fleet::Component& component) {
    const catalog::Entry& known = *platform::entry_of(component);
    const auto from = Version::parse(component.version);
    const auto to = Version::parse(known.version);
    if (!from || !to || *from >= *to) return;
    const auto applied = runs_.charts.find(component.name);
    std::string reason;
    if (component.marks.stated("version")) {
      reason = stated_in_file;
    } else if (applied != runs_.charts.end() && applied->second != component.version) {
      reason = not_yet_applied;
    } else if (known.storage && gitops::skips_a_minor(*from, *to)) {
      reason = fmt::format("it holds data and must not skip a minor: state a {}.{} `version` first",
                           from->major, from->minor + 1);
    }
    if (add(component.name, component.version, known.version, known.version, reason)) {
      entry_.charts[component.name] = known.version;
    }
  }

  std::vector<VersionMove> take() { return std::move(moves_); }

 private:
  bool add(const std::string& name, const std::string& from, const std::string& to,
           const std::string& recommended, const std::string& reason) {
    moves_.push_back({cluster_.name, name, from, reason.empty() ? to : "", recommended, reason});
    return reason.empty();
  }

  const fleet::Cluster& cluster_;
  const fleet::ClusterLock& runs_;
  fleet::ClusterLock& entry_;
  std::vector<VersionMove> moves_;
};

}  // namespace

std::vector<std::string> updatable_names(const fleet::Cluster& cluster) {
  std::vector<std::string> names;
  if (!cluster.traits().boots_cloud_image) names.emplace_back("talos");
  names.emplace_back("kubernetes");
  for (const fleet::Component& component : cluster.components) {
    if (platform::entry_of(component) != nullptr) names.push_back(component.name);
  }
  return names;
}

std::vector<VersionMove> update_cluster(const fleet::Cluster& cluster,
                                        const std::vector<std::string>& names,
                                        const fleet::ClusterLock& runs, fleet::Lock& lock) {
  Updater updater(cluster, runs, lock.clusters.at(cluster.name));
  for (const std::string& name : updatable_names(cluster)) {
    if (!is_one_of(name, names)) continue;
    if (name == "talos") {
      updater.talos();
      updater.contract();
    } else if (name == "kubernetes") {
      updater.kubernetes();
    } else {
      updater.chart(*cluster.find_component(name));
    }
  }
  return updater.take();
}

}  // namespace slipway::commands
