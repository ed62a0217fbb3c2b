#include "gitops/declared.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "base/yaml.hpp"
#include "gitops/engines.hpp"
#include "platform/cni.hpp"

namespace slipway::gitops {
namespace {

std::vector<Value> documents_at(const Tree& tree, const std::string& cluster,
                                const std::string& folder, const std::string& name) {
  const auto file = tree.find(fmt::format("{}/{}.yaml", generated_folder(cluster, folder), name));
  return file == tree.end() ? std::vector<Value>() : parse_yaml_documents(file->second);
}

void read_application(const Value& application, Declared& unit) {
  unit.is_kept = application["metadata"]["finalizers"].empty();
  const Value& source = application["spec"]["source"];
  if (!source.contains("chart")) return;
  unit.namespace_name = application["spec"]["destination"]["namespace"].text();
  unit.version = source["targetRevision"].text();
  unit.values = parse_yaml(source["helm"]["values"].text());
  unit.content = Value::list({source["chart"], source["helm"]});
}

void read_kustomization(const Value& kustomization, Declared& unit) {
  unit.is_kept = kustomization["spec"]["deletionPolicy"].text() == "Orphan";
  const Value source = unit.content[0];
  const Value release = unit.content[1];
  // The user's own HelmReleases are objects like any other.
  if (release["kind"].text() != "HelmRelease" ||
      release["metadata"]["name"] != kustomization["metadata"]["name"]) {
    return;
  }
  const Value& chart = release["spec"]["chart"]["spec"];
  const Value& tag = source["spec"]["ref"];
  unit.namespace_name = release["spec"]["targetNamespace"].text();
  unit.version = chart["version"].text() + tag["tag"].text() + tag["semver"].text();
  unit.values = release["spec"]["values"];
  unit.content = Value::list({source["spec"]["url"], chart["chart"], release["spec"]["values"]});
}

void refuse_new_cni(const fleet::Fleet& fleet, const fleet::Cluster& cluster, const Tree& earlier,
                    const Tree& tree) {
  if (!has_cluster(earlier, cluster.name)) return;
  for (const fleet::Component& component : cluster.components) {
    if (platform::cni_of(component).empty() || declared_in(earlier, cluster.name, component.name) ||
        !declared_in(tree, cluster.name, component.name)) {
      continue;
    }
    throw Error(fmt::format("{} would be a second CNI if cluster {} already has one",
                            component.name, cluster.name),
                fmt::format("run `slipway apply --push`, which asks the cluster. If it never ran, "
                            "delete {}/generated/{} and render again",
                            fleet.gitops->dir.written, cluster.name));
  }
}

}  // namespace

bool has_cluster(const Tree& tree, const std::string& cluster) {
  const std::string folder = fmt::format("generated/{}/", cluster);
  const auto next = tree.lower_bound(folder);
  return next != tree.end() && next->first.starts_with(folder);
}

std::optional<Declared> declared_in(const Tree& tree, const std::string& cluster,
                                    const std::string& unit) {
  Declared declared;
  try {
    declared.declaration = documents_at(tree, cluster, "root", unit);
    declared.is_from_hub = declared.declaration.empty();
    if (declared.is_from_hub) declared.declaration = documents_at(tree, cluster, "hub", unit);
    for (Value& object : documents_at(tree, cluster, unit, "objects")) {
      declared.content.push(std::move(object));
    }
    if (declared.declaration.empty()) return std::nullopt;
    const Value& last = declared.declaration.back();
    (last["kind"].text() == "Application" ? read_application : read_kustomization)(last, declared);
  } catch (const InputError&) {
    return std::nullopt;
  }
  return declared;
}

bool skips_a_minor(const Version& from, const Version& to) {
  if (to.major == from.major) return to.minor > from.minor + 1;
  return to.major != from.major + 1 || to.minor != 0;
}

std::optional<Error> obstacle_to_replacing(const std::string& cluster, const Unit& unit,
                                           const std::string& namespace_name,
                                           const std::string& version) {
  if (!unit.storage || !unit.chart) return std::nullopt;
  const std::string subject =
      fmt::format("{} of cluster {} holds data, and cannot", unit.component, cluster);
  if (namespace_name != unit.namespace_name) {
    return Error(
        fmt::format("{} move from the namespace {} to {}", subject, printable(namespace_name),
                    unit.namespace_name),
        fmt::format("give it `namespace: {}`; to start afresh elsewhere, uninstall it first",
                    printable(namespace_name)));
  }
  // Labels and tags cannot hold a plus sign, and Flux adds a digest after one.
  const std::string plain = version.substr(0, version.find_first_of("+_"));
  const auto from = Version::parse(plain);
  const auto to = Version::parse(unit.chart->version.substr(0, unit.chart->version.find('+')));
  if (!from || !to) return std::nullopt;
  if (*to < *from) {
    return Error(fmt::format("{} go back from {} to {}", subject, plain, unit.chart->version),
                 fmt::format("give it `version: {}`, or a later one", plain));
  }
  if (!skips_a_minor(*from, *to)) return std::nullopt;
  return Error(fmt::format("{} skip a minor from {} to {}", subject, plain, unit.chart->version),
               fmt::format("apply one minor at a time, starting with the `version` after {}.{}",
                           from->major, from->minor));
}

void check_succession(const fleet::Fleet& fleet, const Tree& earlier, const Tree& tree) {
  for (const fleet::Cluster& cluster : fleet.clusters) {
    const Platform platform = platform_of(fleet, cluster);
    refuse_new_cni(fleet, cluster, earlier, tree);
    for (const Unit& unit : platform.units) {
      const auto before = unit.keep ? declared_in(earlier, cluster.name, unit.name) : std::nullopt;
      const auto after = before ? declared_in(tree, cluster.name, unit.name) : std::nullopt;
      if (!after) continue;
      std::optional<Error> obstacle;
      if (!before->version.empty()) {
        obstacle =
            obstacle_to_replacing(cluster.name, unit, before->namespace_name, before->version);
      }
      if (!obstacle && before->is_from_hub != after->is_from_hub) {
        obstacle =
            Error(fmt::format("{} of cluster {} moves to another engine, and the first would "
                              "go on delivering it",
                              unit.component, cluster.name),
                  "run `slipway apply --push`, which makes the first let go");
      }
      if (!obstacle) continue;
      throw Error(obstacle->what(),
                  fmt::format("{}. If the cluster never ran what {}/generated/{} says, delete that "
                              "folder and render again",
                              obstacle->hint(), fleet.gitops->dir.written, cluster.name));
    }
  }
}

}  // namespace slipway::gitops
