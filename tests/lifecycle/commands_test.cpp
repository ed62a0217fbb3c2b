// What scripts and people see: streams, exit statuses, JSON and questions.

#include <sys/stat.h>

#include "base/json.hpp"
#include "base/yaml.hpp"
#include "tests/lifecycle/small_fleet.hpp"

namespace slipway::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

Words keys_of(const Value& map) {
  Words keys;
  for (const Value::Entry& entry : map.entries()) keys.push_back(entry.key);
  return keys;
}

unsigned mode_of(const std::string& path) {
  struct stat status{};
  EXPECT_EQ(::stat(path.c_str(), &status), 0) << path;
  return status.st_mode & 0777U;
}

class Commands : public testing::Test {
 protected:
  World world{small_fleet()};
};

TEST_F(Commands, BadFlagsAndFilesExit3BeforeAnyCall) {
  EXPECT_TRUE(world.run({"aply"}).is(3, {"apply"}));
  EXPECT_TRUE(world.run({"apply", "--yse"}).is(3, {"--yse"}));
  EXPECT_TRUE(world.run({"plan", "-c", "b"}).is(3, {"\"b\""}));
  EXPECT_TRUE(world.run({"destroy"}).is(3, {"--all"}));
  world.edit("controlPlane: {count: 1}", "controlPlane: {count: 2, memroy: 4Gi}");
  EXPECT_TRUE(apply(world).is(3, {"fleet.yaml:5:", "odd", "did you mean \"memory\""}));
  EXPECT_THAT(world.site().calls(), IsEmpty());
}

TEST_F(Commands, OfflineOnesNeedNoCredentials) {
  world.environment.clear();
  for (const char* command : {"validate", "render", "version"})
    EXPECT_TRUE(world.run({command}).is(0));
  EXPECT_THAT(world.site().calls(), IsEmpty());
}

TEST_F(Commands, PlanWritesNothingAndHasItsJsonShape) {
  const Outcome plan = world.run({"plan", "--json", "--exit-code"});
  ASSERT_TRUE(plan.is(2));
  EXPECT_THAT(keys_of(plan.json()), testing::IsSupersetOf({"changes", "warnings"}));
  EXPECT_THAT(keys_of(plan.json()["changes"][0]),
              testing::IsSupersetOf({"cluster", "kind", "name", "action", "reason", "disruption"}));
  EXPECT_THAT(world.proxmox_writes(), IsEmpty());
  EXPECT_THAT(list_directory(world.path(".")), testing::ElementsAre("fleet.yaml"));
}

TEST_F(Commands, ApplyAndStatusHaveTheirJsonShapes) {
  const Outcome applied = world.run({"apply", "--yes", "--json"});
  ASSERT_TRUE(applied.is(0));
  std::set<std::string> events;
  for (const std::string& line : split(trim(applied.out), '\n')) {
    EXPECT_THAT(keys_of(parse_json(line)),
                testing::IsSupersetOf({"time", "event", "cluster", "kind", "name", "detail"}));
    events.insert(parse_json(line)["event"].text());
  }
  EXPECT_THAT(events, testing::ElementsAre("done", "started", "waiting"));

  const Value cluster = world.run({"status", "--json"}).json()["clusters"][0];
  EXPECT_EQ(cluster["healthy"], Value(true));
  EXPECT_EQ(cluster["components"], Value::list());
  const Value expected = parse_yaml(
      "{name: a-w-1, role: worker, pool: w, host: pve2, vmid: 101, address: 10.1.0.4, ready: "
      "true}");
  for (const Value::Entry& field : expected.entries())
    EXPECT_EQ(cluster["nodes"][1][field.key], field.value) << field.key;
}

TEST_F(Commands, NothingChangesWithoutConsent) {
  EXPECT_TRUE(world.run({"apply"}).is(2, {"--yes"}));
  world.has_terminal = true;
  world.answers = {"n"};
  EXPECT_NE(world.run({"apply"}).status, 0);
  EXPECT_THAT(world.proxmox_writes(), IsEmpty());
  world.answers = {"yes"};
  EXPECT_TRUE(world.run({"apply"}).is(0));
}

TEST_F(Commands, DestroyNeedsTheClustersNameAndRespectsProtection) {
  ASSERT_TRUE(world.converges());
  EXPECT_TRUE(world.run({"destroy", "-c", "a", "--yes"}).is(2, {"--allow-data-loss a"}));
  world.edit("controlPlane:", "protected: true, controlPlane:");
  EXPECT_TRUE(destroy(world).is(1, {"protected"}));
  world.edit("protected: true, ", "");
  world.has_terminal = true;
  world.answers = {"yes"};
  EXPECT_NE(world.run({"destroy", "-c", "a"}).status, 0);
  EXPECT_EQ(world.proxmox().vms().size(), 2U);
  world.answers = {"a"};
  EXPECT_TRUE(world.run({"destroy", "-c", "a"}).is(0));
  EXPECT_THAT(world.proxmox().vms(), IsEmpty());
}

TEST_F(Commands, AClusterMissingFromTheFileIsReportedAndKept) {
  ASSERT_TRUE(world.converges());
  world.rewrite(replace_all(replace_all(small_fleet(), "  a:", "  b:"), "10.1.", "10.2."));
  EXPECT_TRUE(apply(world).is(0, {"slipway destroy -c a"}));
  EXPECT_EQ(world.proxmox().vms().size(), 4U);
  EXPECT_TRUE(world.run({"destroy", "-c", "a", "--yes", "--allow-data-loss", "a"}).is(0));
  EXPECT_EQ(world.proxmox().vms().size(), 2U);
}

TEST_F(Commands, ASecondRunIsLockedOutButMayPlan) {
  std::optional<Outcome> second;
  world.on_http = [&](const HttpRequest& request) {
    if (!second && request.url.ends_with("/qemu")) {
      second.emplace();
      second = apply(world);
      EXPECT_TRUE(world.run({"plan"}).is(0));
    }
    return world.site().send(request);
  };
  EXPECT_TRUE(world.converges());
  EXPECT_TRUE(second.value().is(4, {"operator@", "apply"}));
}

TEST_F(Commands, RedrawsOnlyOnATerminalAndShowsABarForATransfer) {
  EXPECT_THAT(apply(world).err, Not(HasSubstr("\x1b")));
  World watched(small_fleet(), {.scenario = {.pace = lab::Pace::real}});
  watched.has_terminal = true;
  watched.environment["NO_COLOR"] = "1";
  const Outcome applied = apply(watched);
  EXPECT_TRUE(applied.is(0, {"\x1b[", "[##"}));
  EXPECT_THAT(applied.err, Not(HasSubstr("\x1b[32m")));
}

TEST_F(Commands, CredentialsAndConfigsAreWrittenPrivately) {
  EXPECT_TRUE(world.run({"kubeconfig", "a"}).is(1, {"slipway apply"}));
  ASSERT_TRUE(world.converges());
  for (const char* command : {"kubeconfig", "talosconfig"}) {
    EXPECT_TRUE(world.run({command, "a", "-o", world.path(command)}).is(0));
    EXPECT_EQ(mode_of(world.path(command)), 0600U);
  }
  EXPECT_TRUE(world.run({"render", "--machine-configs", world.path("configs")}).is(0));
  EXPECT_EQ(mode_of(world.path("configs/a-w-1.yaml")), 0600U);
  EXPECT_EQ(parse_yaml_documents(read_file(world.path("configs/a-w-1.yaml"))),
            parse_yaml_documents(world.site().find_node("a-w-1")->config));
}

TEST_F(Commands, MergingKeepsOtherContexts) {
  ASSERT_TRUE(world.converges());
  const std::string path = world.environment["HOME"] + "/.kube/config";
  write_file(path,
             "apiVersion: v1\nkind: Config\ncontexts: [{name: work, context: {cluster: w}}]\n");
  for (int round = 0; round < 2; ++round)
    EXPECT_TRUE(world.run({"kubeconfig", "a", "--merge"}).is(0));
  const Value merged = parse_yaml(read_file(path));
  EXPECT_EQ(merged["contexts"].size(), 2U);
  EXPECT_EQ(merged["contexts"][0]["name"].text(), "work");
}

}  // namespace
}  // namespace slipway::test
