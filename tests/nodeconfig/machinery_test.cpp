// Talos's own config code as the judge. SLIPWAY_TEST_TALOS_JUDGES is a folder with the program in
// judge/ built for each minor, named for its release, and beside each a link to the module's
// source: v1.13.9 and v1.13.9.source.

#include <cstdlib>
#include <set>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "base/diagnostics.hpp"
#include "base/text.hpp"
#include "fleet/load/load.hpp"
#include "fleet/model/versions.hpp"
#include "nodeconfig/talos/moved_settings.hpp"
#include "secrets/stores.hpp"
#include "tests/nodeconfig/support.hpp"
#include "tests/support/paths.hpp"

namespace slipway::nodeconfig {
namespace {

std::string judge_path(const std::string& name) {
  const char* folder = std::getenv("SLIPWAY_TEST_TALOS_JUDGES");
  if (folder == nullptr) throw Error("SLIPWAY_TEST_TALOS_JUDGES is not set");
  return join_path(folder, name);
}

/// One for each supported minor, oldest first.
std::vector<Version> judged_releases() {
  std::vector<Version> releases;
  for (const std::string& name : list_directory(judge_path(""))) {
    if (const auto release = Version::parse(name)) releases.push_back(*release);
  }
  EXPECT_EQ(mapped(releases, &Version::minor),
            mapped(fleet::talos_releases(), &fleet::TalosRelease::minor));
  return releases;
}

std::string verdict(const Version& release, const MachineConfig& config) {
  const CommandResult result = run({.arguments = {judge_path(release.str()), "check", "/dev/stdin"},
                                    .input = config.text().reveal()});
  return result.status == 0 ? "" : "refused: " + result.err;
}

/// Each is a path and a key.
std::vector<std::pair<std::string, std::string>> keys_of(const Version& release) {
  const std::string program = judge_path(release.str());
  const CommandResult result = run({.arguments = {program, "keys", program + ".source"}});
  EXPECT_EQ(result.status, 0) << result.err;
  return mapped(split(trim(result.out), '\n'), [](const std::string& line) {
    return std::pair(split(line, ' ').at(0), split(line, ' ').at(1));
  });
}

TEST(Machinery, HasTheKeysOfTheTable) {
  std::string text =
      "# Made by the test Machinery.HasTheKeysOfTheTable, from Talos's own types in these "
      "releases.\n"
      "# Each later line is a path, the first and last minor, and the keys that they have there.\n";
  std::map<std::pair<std::string, std::string>, std::set<int>> minors;
  for (const Version& release : judged_releases()) {
    text += release.str() + "\n";
    for (const auto& key : keys_of(release)) minors[key].insert(release.minor);
  }
  std::map<std::string, std::string> lines;
  for (const auto& [key, all] : minors)
    lines[fmt::format("{} {} {}", key.first, *all.begin(), *all.rbegin())] += " " + key.second;
  for (const auto& [start, keys] : lines) text += start + keys + "\n";
  const std::string path = test::source_path("src/nodeconfig/talos/data/keys.txt");
  if (std::getenv("SLIPWAY_UPDATE_GOLDEN") != nullptr) write_file(path, text);
  EXPECT_EQ(read_file(path), text);
}

int judge_cluster(const fleet::Fleet& fleet, const fleet::Cluster& cluster) {
  std::vector<MachineConfig> configs = mapped(cluster.nodes, [&](const fleet::Node& node) {
    return machine_config(fleet, cluster, node, facts_for(cluster, node), test_secrets());
  });
  for (const fleet::Pool& pool : cluster.workers) {
    if (pool.autoscale) configs.push_back(pool_config(fleet, cluster, pool, {}, test_secrets()));
  }
  for (const MachineConfig& config : configs) {
    EXPECT_EQ(verdict(cluster.talos.version, config), "")
        << fleet.name << "/" << cluster.name << " on " << cluster.talos.version.str()
        << " under contract " << cluster.talos.contract;
  }
  return static_cast<int>(configs.size());
}

TEST(Machinery, AcceptsEveryNodeOfEveryExampleUnderEveryContract) {
  int judged = 0;
  for (const std::string& name : list_directory(test::source_path("examples"))) {
    if (!name.ends_with(".yaml")) continue;
    const fleet::Fleet fleet =
        fleet::load(secrets::fleet_schema(), test::source_path("examples/" + name));
    for (fleet::Cluster cluster : fleet.clusters) {
      if (cluster.distribution != fleet::Distribution::talos) continue;
      for (fleet::Node& node : cluster.nodes) node.talos.kernel_args.emplace_back("quiet");
      for (const Version& release : judged_releases()) {
        cluster.talos.version = release;
        cluster.kubernetes = fleet::default_kubernetes_for(release);
        for (int contract = 10; contract <= fleet::contract_for(release); ++contract) {
          cluster.talos.contract = contract;
          judged += judge_cluster(fleet, cluster);
        }
      }
    }
  }
  EXPECT_GE(judged, 400);
}

TEST(Machinery, RefusesBesideTheMainDocumentTheKindsThatSlipwayRefuses) {
  const Version newest = judged_releases().back();
  const fleet::Fleet plain = fleet_with(
      "talos: {version: " + newest.str() +
      "}\nnetwork: {subnet: 10.0.0.0/24}\ncontrolPlane: {count: 1}\nworkers: {w: {count: 1}}");
  int refused = 0;
  for (const auto& [kind, key] : keys_of(newest)) {
    // slipway makes room for these three.
    if (key != "apiVersion" ||
        is_one_of(kind, {"HostnameConfig", "ResolverConfig", "TimeSyncConfig"}))
      continue;
    const fleet::Patch patch = patch_of("{apiVersion: v1alpha1, kind: " + kind + "}");
    for (const char* node : {"c-cp-1", "c-w-1"}) {
      MachineConfig config = config_of(plain, node);
      config.documents.push_back(patch.documents.front());
      const std::string theirs = verdict(newest, config);
      bool is_refused = false;
      try {
        check_documents(config, {patch});
      } catch (const InputError&) {
        is_refused = true;
        ++refused;
      }
      EXPECT_EQ(is_refused, contains(theirs, "v1alpha1 config") || contains(theirs, "legacy") ||
                                contains(theirs, "only allowed on control plane"))
          << kind << " on " << node << ": " << theirs;
    }
  }
  EXPECT_GE(refused, 40);
}

}  // namespace
}  // namespace slipway::nodeconfig
