#include <gtest/gtest.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"
#include "fleet/load/dotenv.hpp"
#include "fleet/load/lock_format.hpp"
#include "fleet/model/versions.hpp"
#include "tests/fleet/sample.hpp"
#include "tests/support/errors.hpp"

namespace slipway::fleet {
namespace {

LoadOptions locked(const std::string& entry) {
  return {.lock = parse_lock("version: 1\nclusters: {a: " + entry + "}")};
}

TEST(Lock, FileBeatsLockBeatsRunningBeatsDefault) {
  LoadOptions options;
  const auto talos = [&](const char* lines) {
    const TalosSettings settings = sample::cluster(lines, options).talos;
    return std::pair(settings.version.str(), settings.version_origin);
  };
  EXPECT_EQ(talos(""), std::pair(std::string("v1.14.1"), Origin::built_in));
  EXPECT_EQ(talos("kubernetes: v1.30.1"), std::pair(std::string("v1.12.11"), Origin::built_in));
  options.running["a"] = {.talos = Version{1, 11, 1}, .kubernetes = Version{1, 32, 0}};
  EXPECT_EQ(talos(""), std::pair(std::string("v1.11.1"), Origin::running));
  options.lock = locked("{talos: v1.11.2}").lock;
  EXPECT_EQ(talos(""), std::pair(std::string("v1.11.2"), Origin::lock));
  EXPECT_EQ(talos("talos: {version: 1.11.3}"), std::pair(std::string("v1.11.3"), Origin::file));
  EXPECT_EQ(sample::cluster("", options).kubernetes.str(), "v1.32.0");
  EXPECT_EQ(sample::load("", options).lock.clusters.at("a").kubernetes, (Version{1, 32, 0}));
}

TEST(Lock, KeepsWhatWasTrueAtCreation) {
  const LoadOptions created{.lock = updated_lock(sample::load("talos: {version: v1.11.6}"))};
  const Cluster later =
      sample::cluster("talos: {version: v1.12.6}\nworkers: {w: {count: 1}}", created);
  EXPECT_EQ(later.talos.contract, 11);
  EXPECT_TRUE(later.schedulable);
  EXPECT_FALSE(sample::cluster("workers: {w: {count: 1}}").schedulable);
  EXPECT_FALSE(
      sample::cluster("controlPlane: {count: 1, schedulable: false}", created).schedulable);
  EXPECT_EQ(sample::cluster("talos: {version: v1.14.0}").talos.contract, 14);
  EXPECT_EQ(sample::cluster("talos: {version: v1.11.6}", locked("{contract: 1.12}")).talos.contract,
            11);
}

TEST(Lock, NamesItselfWhenALockedVersionNoLongerFits) {
  const auto errors =
      sample::errors_in(sample::file("talos: {version: v1.13.0}"), locked("{kubernetes: v1.30.1}"));
  ASSERT_EQ(errors.size(), 1U);
  EXPECT_EQ(errors[0].problem, "Talos v1.13.0 cannot run Kubernetes v1.30.1 (from fleet.lock)");
}

TEST(Lock, LoadBalancersKeepTheirAddresses) {
  const auto with = [](const std::vector<std::string>& names) {
    std::string lines = "components:\n  metallb: {}";
    for (const std::string& name : names) {
      lines +=
          "\n  " + name +
          ": {chart: {repo: 'https://c', name: c, version: 1.0.0}, expose: {loadBalancer: auto}}";
    }
    return lines;
  };
  const Lock first = updated_lock(sample::load(with({"web"})));
  const Lock second = updated_lock(sample::load(with({"api", "web"}), {.lock = first}));
  EXPECT_EQ(first.clusters.at("a").load_balancers.at("web").str(), "10.0.0.254");
  EXPECT_EQ(second.clusters.at("a").load_balancers.at("web").str(), "10.0.0.254");
  EXPECT_EQ(second.clusters.at("a").load_balancers.at("api").str(), "10.0.0.253");

  const std::string narrow = "\nnetwork: {subnet: 10.0.0.0/24, loadBalancers: 10.0.0.200}";
  const Lock moved = updated_lock(sample::load(with({"web"}) + narrow, {.lock = second}));
  EXPECT_EQ(moved.clusters.at("a").load_balancers.size(), 1U);
  EXPECT_EQ(moved.clusters.at("a").load_balancers.at("web").str(), "10.0.0.200");
  EXPECT_EQ(sample::errors_in(sample::file(with({"api", "web"}) + narrow)).size(), 1U);
}

TEST(Lock, HasOneTextAndKeepsMissingClusters) {
  const Lock old = parse_lock(
      "clusters: {gone: {charts: {z: '1.10', b: 2.0.0}, loadBalancers: {p/web: 10.0.0.9}, "
      "contract: 1.10}}\nversion: '1'");
  const Lock lock = updated_lock(sample::load("", {.lock = old}));
  const std::string text = format_lock(lock);
  EXPECT_EQ(replace_all(text.substr(text.find('\n') + 1), "\"", ""),
            "version: 1\nclusters:\n"
            "  a:\n    talos: v1.14.1\n    kubernetes: v1.37.1\n    contract: 1.14\n"
            "    schedulable: true\n"
            "  gone:\n    contract: 1.10\n    charts:\n      b: 2.0.0\n      z: 1.10\n"
            "    loadBalancers:\n      p/web: 10.0.0.9\n");
  EXPECT_TRUE(parse_lock(text) == lock);
  EXPECT_TRUE(cluster_lock_from(to_value(lock.clusters.at("gone"))) == old.clusters.at("gone"));
  EXPECT_EQ(format_lock(updated_lock(sample::load("", {.lock = lock}))), text);
}

TEST(Lock, ADamagedOneIsNeverTakenForEmpty) {
  const std::pair<const char*, const char*> cases[] = {
      {"version: 2\nnovelty: 1", "1:10: error: a newer slipway wrote this lock"},
      {"", "does not state a known format version"},
      {"version: 1\n<<<<<<< HEAD\n", "2:1: error: the lock holds an unresolved git conflict"},
      {"version: 1\nclusters: [a]", "clusters must be a map"},
      {"version: 1\nclusters: {a: {talos: new}}", "2:16: error: talos is not a version"},
      {"version: 1\nclusters: {a: {contract: 1.15}}", "contract is not one that"},
      {"version: 1\nclusters: {a: {talso: v1.12.6}}", "unknown key \"talso\""},
      {"version: 1\nclusters: {a: {loadBalancers: {p: auto}}}", "p is not an address"},
  };
  for (const auto& c : cases) {
    const Error error = test::error_from([&] { parse_lock(c.first); });
    EXPECT_TRUE(contains(error.what(), c.second)) << error.what();
  }
}

TEST(Versions, EachTalosHasADefaultKubernetesThatItRuns) {
  ASSERT_EQ(talos_releases().size(), 5U);
  for (const TalosRelease& release : talos_releases()) {
    const Version talos{1, release.minor, 0};
    EXPECT_TRUE(talos_runs_kubernetes(talos, default_kubernetes(Distribution::talos, talos)))
        << talos.str();
  }
  EXPECT_TRUE(talos_runs_kubernetes(default_talos(), {1, 32, 0}));
  EXPECT_FALSE(talos_runs_kubernetes(default_talos(), {1, 31, 9}));
  EXPECT_EQ(k3s_release({1, 34, 3}), "v1.34.3+k3s1");
  EXPECT_EQ(k3s_release({1, 34, 3, "+k3s2"}), "v1.34.3+k3s2");
}

TEST(Dotenv, ReadsWhatPeopleWrite) {
  const std::pair<const char*, const char*> cases[] = {
      {"A=root@pam!x=1", "root@pam!x=1"},
      {"\xEF\xBB\xBF"
       "export A=b\r\n",
       "b"},
      {"# note\n\n  A = b c  # note\n", "b c"},
      {"A=b#c", "b#c"},
      {"A=#c", "#c"},
      {"A= # none", ""},
      {"A=", ""},
      {"A=$HOME\nexport A", "$HOME"},
      {"A=1\nA=2", "2"},
      {R"(A='b \n "#" $c' # note)", R"(b \n "#" $c)"},
      {R"(A="b\n\"c\" \\ \d")", "b\n\"c\" \\ \\d"},
      {"A=\"one\r\n# two\r\nB=3\"\r\n", "one\n# two\nB=3"},
  };
  for (const auto& [text, value] : cases) {
    EXPECT_EQ(parse_dotenv(decode_text(text, ".env")), (Environment{{"A", value}})) << text;
  }
}

TEST(Dotenv, ErrorsNameLinesAndShowNoValue) {
  const Error error = test::error_from(
      [] { parse_dotenv("A=1\nhunter2\nB='hunter2' x\nC: hunter2\nD=\"hunter2\nE=1\\"); });
  EXPECT_EQ(error.kind(), ErrorKind::bad_input);
  for (const char* place : {".env:2:1:", ".env:3:13:", ".env:4:1:", ".env:5:3:"}) {
    EXPECT_TRUE(contains(error.what(), place)) << error.what();
  }
  EXPECT_FALSE(contains(error.what(), "hunter2"));
}

TEST(Dotenv, TheRealEnvironmentWins) {
  const TempDir dir;
  const Environment real = {{"A", "real"}};
  EXPECT_EQ(with_dotenv(dir.path(), real), real);
  write_file(dir / ".env", "A=file\nB=file\n");
  EXPECT_EQ(with_dotenv(dir.path(), real), (Environment{{"A", "real"}, {"B", "file"}}));
  make_directories(dir / "python/.env");
  EXPECT_EQ(with_dotenv(dir / "python", real), real);
}

}  // namespace
}  // namespace slipway::fleet
