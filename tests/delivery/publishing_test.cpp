// What leaves the operator's machine, and what `render` may assume without the state.
#include <filesystem>

#include "tests/delivery/support.hpp"
#include "tests/harness/platform/platform.hpp"

namespace slipway::test {
namespace {

class Publishing : public testing::Test {
 protected:
  void commit(const std::string& path, const std::string& text) {
    write_file(world.path(path), text);
    platform.git({"add", "--", path});
    platform.git({"commit", "--message", "Change " + path});
  }

  /// Stops at the first write to Proxmox, which comes after the push.
  Outcome push_only() {
    world.on_http = [this](const HttpRequest& request) {
      if (request.method != "GET" && contains(request.url, "/api2/")) throw Error("far enough");
      return world.site().send(request);
    };
    return apply_with(world, {"--push"});
  }

  [[nodiscard]] bool has_pushed() const {
    return platform.remote_file("gitops/generated/a/root/root.yaml").has_value();
  }

  World world{one_node_fleet("components: {grafana: {}}", gitops_keys("argocd"))};
  Platform platform{world};
};

TEST_F(Publishing, AnIgnoredFileReachesNoTree) {
  commit(".gitignore", ".slipway/\nprivate*\n");
  write_file(world.path("private.yaml"), "replicas: 1\n");
  write_file(world.path("web/deployment.yaml"), deployment("web"));
  write_file(world.path("web/private-too.yaml"), deployment("other"));
  const std::string fleet = read_file(world.path("fleet.yaml"));
  for (const auto& [component, file] :
       {std::pair("grafana: {values: private.yaml}", "private.yaml"),
        std::pair("web: {manifests: web}", "web/private-too.yaml")}) {
    world.rewrite(replace_all(fleet, "grafana: {}", component));
    EXPECT_TRUE(world.run({"render"}).is(3, {std::string("git ignores ") + file}));
    EXPECT_TRUE(push_only().is(3, {std::string("git ignores ") + file}));
    EXPECT_FALSE(path_exists(world.path("gitops")));
  }
  std::filesystem::remove(world.path("web/private-too.yaml"));
  EXPECT_TRUE(world.run({"render"}).is(0));
}

TEST_F(Publishing, APushTakesNoCommitOfAnotherFileAlongEvenIfThatIsGoneAgain) {
  commit("notes.txt", "not ready\n");
  platform.git({"rm", "notes.txt"});
  platform.git({"commit", "--message", "Take it back"});
  EXPECT_TRUE(push_only().is(1, {"your commit of notes.txt", "git push"}));
  EXPECT_FALSE(has_pushed());
  platform.git({"push", "origin", "HEAD:main"});
  EXPECT_TRUE(push_only().is(1, {"far enough"}));
  EXPECT_TRUE(has_pushed());
}

TEST_F(Publishing, APushTakesTheFleetsOwnCommitsAndAMergeOfTheRemoteAlong) {
  world.edit("grafana: {}", "grafana: {values: values/grafana.yaml}");
  commit("values/grafana.yaml", "replicas: 1\n");
  commit("fleet.yaml", read_file(world.path("fleet.yaml")));
  commit("gitops/clusters/a/extra/web.yaml", deployment("web"));
  platform.lab().git().commit(git_url, "main", {{"notes.txt", "theirs\n"}});
  platform.git({"pull", "--no-rebase", "--no-edit", "origin", "main"});
  EXPECT_TRUE(push_only().is(1, {"far enough"}));
  EXPECT_EQ(platform.remote_file("values/grafana.yaml"), "replicas: 1\n");
}

TEST_F(Publishing, InsecureIsForTheRepositoryAloneAndNotForWhatAHookCalls) {
  world.edit("engine: argocd", "engine: argocd, tls: {insecure: true}");
  const std::string hook = world.path(".git/hooks/pre-commit");
  write_file(hook,
             "#!/bin/sh\nfor host in git other; do\n"
             "  echo $host=$GIT_SSL_NO_VERIFY$(git config --get-urlmatch http.sslVerify "
             "https://$host.example.net/r.git)\ndone > .git/seen\n");
  std::filesystem::permissions(hook, std::filesystem::perms::owner_all);
  EXPECT_TRUE(push_only().is(1, {"far enough"}));
  EXPECT_EQ(read_file(world.path(".git/seen")), "git=false\nother=\n");
}

TEST_F(Publishing, RenderAddsNoCniToAClusterThatMayRun) {
  ASSERT_TRUE(world.run({"render"}).is(0));
  world.edit("grafana: {}", "cilium: {}");
  EXPECT_TRUE(world.run({"render"}).is(1, {"second CNI", "apply --push"}));
}

TEST_F(Publishing, RenderDoesNotGuessALostLockWhateverElseIsLost) {
  ASSERT_TRUE(world.run({"render"}).is(0));
  platform.push("Render");
  for (const char* lost : {"fleet.lock", "gitops"}) {
    platform.git({"rm", "-r", lost});
    platform.git({"commit", "--message", "Lose it"});
    EXPECT_TRUE(world.run({"render"}).is(1, {"fleet.lock lacks cluster a"})) << lost;
    EXPECT_FALSE(path_exists(world.path("fleet.lock")));
  }
}

TEST(LostLock, MovesNoVersionWhicheverCommandComesFirst) {
  const std::string older = "kubernetes: v1.33.6, talos: {version: v1.11.6}";
  World world(one_node_fleet(older));
  ASSERT_TRUE(world.converges());
  const std::string lock = read_file(world.path("fleet.lock"));
  world.edit(older, "");
  std::filesystem::remove(world.path("fleet.lock"));
  EXPECT_TRUE(world.run({"render"}).is(1, {"fleet.lock lacks cluster a"}));
  world.environment["SLIPWAY_STATE_KEY"] = "not the key that the state was written with";
  EXPECT_TRUE(world.run({"update", "talos"}).is(1, {"fleet.lock lacks cluster a"}));
  world.environment.erase("SLIPWAY_STATE_KEY");
  EXPECT_TRUE(world.plans_nothing());
  ASSERT_TRUE(apply_with(world).is(0));
  EXPECT_EQ(read_file(world.path("fleet.lock")), lock);
}

TEST(LostLock, IsLeftToApplyWhereOnlyTheBucketCouldTell) {
  World world(one_node_fleet(
      "", "s3: {m: {endpoint: 'https://s3.example.net'}}\nstate: {s3: m, bucket: state}"));
  ASSERT_TRUE(world.run({"render"}).is(0));
  EXPECT_THAT(read_file(world.path("fleet.lock")), testing::Not(testing::HasSubstr("talos")));
  EXPECT_TRUE(world.run({"render", "--check"}).is(0));
}

}  // namespace
}  // namespace slipway::test
