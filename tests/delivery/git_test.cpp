// The tree on its way to the remote, with real git. No cluster is made here.
#include "base/encoding.hpp"
#include "clients/git/repository.hpp"
#include "lab/git/remotes.hpp"
#include "tests/delivery/support.hpp"
#include "tests/harness/platform/platform.hpp"

namespace slipway::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

constexpr const char* root_file = "gitops/generated/a/root/root.yaml";

class Git : public testing::Test {
 protected:
  /// Stops at the first write to Proxmox, which comes after the push.
  Outcome push_only() {
    world.on_http = [this](const HttpRequest& request) {
      if (request.method != "GET" && contains(request.url, "/api2/")) throw Error("far enough");
      return world.site().send(request);
    };
    return apply_with(world, {"--push"});
  }

  testing::AssertionResult is_refused(const Words& flags, const Words& said) {
    const std::string before = platform.git({"ls-remote", "origin"});
    const testing::AssertionResult refused = apply_with(world, flags).is(1, said);
    EXPECT_THAT(world.proxmox_writes(), IsEmpty());
    EXPECT_EQ(platform.git({"ls-remote", "origin"}), before);
    return refused;
  }

  void someone_else_pushes() {
    platform.lab().git().commit(git_url, "main", {{"notes.txt", "theirs\n"}});
  }

  World world{one_node_fleet("components: {metrics-server: {}}", gitops_keys("argocd"))};
  Platform platform{world};
};

TEST_F(Git, RenderChecksWritesAndSettles) {
  EXPECT_TRUE(world.run({"render", "--check"}).is(2, {"create", root_file, "fleet.lock"}));
  EXPECT_EQ(platform.git({"status", "--porcelain"}), "");
  EXPECT_TRUE(world.run({"render"}).is(0, {root_file}));
  EXPECT_TRUE(world.run({"render", "--check"}).is(0));
  world.edit("metrics-server: {}", "");
  const Outcome stale = world.run({"render", "--check", "--json"});
  EXPECT_EQ(stale.status, 2);
  const Value files = stale.json()["files"];
  EXPECT_THAT(files.items(),
              testing::Contains(Value::map(
                  {{"action", "delete"},
                   {"path", world.path("gitops/generated/a/root/metrics-server.yaml")}})));
}

TEST_F(Git, AStaleOrUnpushedTreeStopsApplyAndSaysWhatToRun) {
  EXPECT_TRUE(is_refused({}, {"does not have the GitOps tree", "slipway render", "--push"}));
  ASSERT_TRUE(world.run({"render"}).is(0));
  platform.git({"add", "--all"});
  platform.git({"commit", "--message", "Render"});
  EXPECT_TRUE(is_refused({}, {"commit gitops and push it yourself"}));
  EXPECT_TRUE(world.run({"plan"}).is(0, {"a push adds", "needs --push"}));

  platform.push("Push");
  EXPECT_THAT(world.planned(), testing::Not(testing::Contains(HasSubstr("gitops"))));
  world.edit("metrics-server: {}", "metrics-server: {values: {replicas: 2}}, metallb: {}");
  EXPECT_TRUE(
      world.run({"plan"}).is(0, {"a push adds metallb, metallb-config; changes metrics-server"}));
  EXPECT_TRUE(is_refused({}, {"slipway render"}));
}

TEST_F(Git, PushCommitsOnlySlipwaysFiles) {
  write_file(world.path("staged.txt"), "mine\n");
  write_file(world.path("gitops/clusters/a/extra/draft.yaml"), "mine: true\n");
  platform.git({"add", "staged.txt"});
  world.edit("metrics-server: {}", "metrics-server: {}, metallb: {}");
  ASSERT_TRUE(push_only().is(1, {"pushed", "far enough"}));
  EXPECT_TRUE(platform.remote_file(root_file) && platform.remote_file("fleet.lock"));
  const std::string untouched = " M fleet.yaml\nA  staged.txt\n?? gitops/clusters/a/extra/\n";
  EXPECT_EQ(platform.git({"status", "--porcelain"}), untouched);

  world.edit(", metallb: {}", "");
  ASSERT_TRUE(push_only().is(1, {"removes metallb"}));
  EXPECT_FALSE(platform.remote_file("gitops/generated/a/root/metallb.yaml"));
  EXPECT_EQ(platform.git({"rev-list", "--count", "origin/main"}), "3\n");
  push_only();
  EXPECT_EQ(platform.git({"rev-list", "--count", "origin/main"}), "3\n");
}

TEST_F(Git, PushRefusesWhatItCannotDoCleanly) {
  platform.git({"switch", "--create", "trial"});
  EXPECT_TRUE(is_refused({"--push"}, {"the work tree is on trial", "git switch main"}));
  platform.git({"switch", "main"});

  world.edit("engine: argocd", "engine: argocd, path: infra/gitops");
  EXPECT_TRUE(is_refused({"--push"}, {"set gitops.path to gitops"}));
  EXPECT_TRUE(is_refused({}, {"set gitops.path to gitops"}));
  world.edit(", path: infra/gitops", "");

  write_file(world.path(".gitignore"), "generated/\n");
  EXPECT_TRUE(is_refused({"--push"}, {"git ignores gitops/generated/"}));
  remove_path(world.path(".gitignore"));

  someone_else_pushes();
  EXPECT_TRUE(is_refused({"--push"}, {"git pull"}));
}

TEST_F(Git, ReadsARemoteThatIsAheadWithoutChangingTheCloneOrNeedingOne) {
  ASSERT_TRUE(world.run({"render"}).is(0));
  platform.push("Render");
  someone_else_pushes();
  const auto state = [&] {
    return platform.git({"count-objects", "-v"}) + platform.git({"for-each-ref"});
  };
  const std::string before = state();
  const auto about_git = testing::Contains(HasSubstr("gitops"));
  EXPECT_THAT(world.planned(), testing::Not(about_git));
  EXPECT_EQ(state(), before);

  remove_path(world.path(".git"));
  EXPECT_THAT(world.planned(), testing::Not(about_git));
  world.edit("metrics-server", "metallb");
  EXPECT_THAT(world.planned(), about_git);
  EXPECT_TRUE(apply_with(world, {"--push"}).is(1, {"is not in a git work tree"}));
}

TEST_F(Git, ARemoteThatDoesNotAnswerIsUnknownToAPlanAndStopsAnApply) {
  remove_path(platform.lab().git().folder_of(git_url));
  EXPECT_TRUE(world.run({"plan"}).is(0, {"what git holds is unknown"}));
  EXPECT_TRUE(world.run({"doctor"}).is(1, {"FAIL git"}));
  EXPECT_TRUE(apply_with(world, {"--push"}).is(1, {"git cannot read"}));
  EXPECT_THAT(world.proxmox_writes(), IsEmpty());
}

TEST(GitClient, FallsBackOnTheFleetsPasswordAndStoresItNowhere) {
  const TempDir folder;
  const lab::git::Remotes remotes(folder / "remotes");
  const lab::HttpServer server({}, [&](const HttpRequest& request) {
    if (find_header(request.headers, "Authorization") ==
        "Basic " + base64_encode("deploy:s3cret")) {
      return remotes.serve(request);
    }
    return HttpResponse{401, "", {{"WWW-Authenticate", "Basic realm=git"}}};
  });
  const std::string url = server.origin() + "/me/private.git";
  remotes.commit(url, "main", {{"a/b.txt", "text\n"}});
  write_file(folder / ".gitconfig", "[credential]\nhelper = store\n");
  const auto open = [&](const std::string& password) {
    return git::Repository(
        {.url = url,
         .directory = folder / "nowhere",
         .environment = {{"HOME", folder.path()}, {"no_proxy", "127.0.0.1"}},
         .credentials = [password] { return git::Credentials{"deploy", Secret(password)}; }});
  };
  git::Repository repository = open("s3cret");
  const auto files = repository.files(repository.fetch("main").value(), {"a"},
                                      [](const std::string& /*path*/) { return true; });
  EXPECT_EQ(files, (Files{{"a/b.txt", "text\n"}}));
  EXPECT_FALSE(repository.fetch("other"));
  EXPECT_FALSE(repository.why_others_cannot_read());
  EXPECT_FALSE(path_exists(folder / ".git-credentials"));
  EXPECT_THROW(open("wrong").fetch("main"), Error);
  EXPECT_TRUE(open("").why_others_cannot_read());
}

TEST(Render, ALockThatIsWrittenAnewDoesNotChangeHowTheClusterBegan) {
  World world(one_node_fleet("workers: {}"));
  ASSERT_TRUE(world.converges());
  world.edit("workers: {}", "workers: {w: {count: 1}}");
  ASSERT_TRUE(world.converges());
  EXPECT_TRUE(world.run({"render", "-c", "b"}).is(3, {"there is no cluster"}));
  write_file(world.path("fleet.lock"), "{version: 1, clusters: {a: {schedulable: false}}}");
  EXPECT_TRUE(world.plans_nothing());
}

}  // namespace
}  // namespace slipway::test
