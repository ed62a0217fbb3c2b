// What the lab keeps in, keeps out and takes away.

#include <csignal>
#include <filesystem>

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.hpp"
#include "lab/process/child.hpp"
#include "lab/process/tools.hpp"
#include "lab/run/folder_copy.hpp"
#include "lab/server/connection.hpp"
#include "lab/server/http_server.hpp"
#include "tests/lab_run/lab.hpp"

namespace slipway::lab {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::Not;

/// On ports of its own, since tests run side by side.
std::string loopback_fleet() {
  return fmt::format(R"(version: 1
name: t
proxmox: {{storage: local-lvm}}
mirrors: {{imageFactory: "https://127.0.0.1:{}"}}
clusters:
  a: {{network: {{subnet: 127.9.0.0/24}}, controlPlane: {{count: 1}}}}
)",
                     free_port());
}

bool eventually(const std::function<bool()>& condition) {
  for (int attempt = 0; attempt < 6000 && !condition(); ++attempt) SystemClock().sleep(20ms);
  return condition();
}

/// Every process of a lab has the test's folder in its environment.
int processes_under(const std::string& folder) {
  int count = 0;
  for (const std::string& id : list_directory("/proc")) {
    try {
      if (parse_int(id) && contains(read_file("/proc/" + id + "/environ"), folder)) ++count;
    } catch (const Error&) {
      // It has ended, or is someone else's.
    }
  }
  return count;
}

TEST_F(Lab, KeepsTheOperatorsFilesAndCredentialsOut) {
  REQUIRE_NAMESPACES();
  put("mine.yaml", fmt::format(R"(version: 1  # a comment that stays
name: t
x-pin: &pin "{}"
proxmox:
  endpoint: https://pve.example.net:8006
  storage: local-lvm
  token: {{file: token}}
  clusterToken: {{file: {}}}
  tls: {{fingerprint: [*pin]}}
unifi: {{endpoint: https://unifi.example.net, tls: {{ca: ../real-ca.pem}}}}
state: {{dir: {}}}
gitops: {{repo: "git@git.example.net:me/x.git", path: infra/gitops, sshKey: {{file: ~/.ssh/id}}, knownHosts: {{env: KNOWN}}}}
clusters:
  a:
    network: {{subnet: 10.1.0.0/24}}
    controlPlane: {{count: 1}}
    talos: {{patches: [../patch.yaml]}}
)",
                               std::string(64, 'a'), root / "secret", root / "site/kept"));
  for (const char* name :
       {".env", ".slipway/a", "kept/a", ".git/config", "../secret", "../real-ca.pem"}) {
    put(name, "PRIVATE");
  }
  put("../patch.yaml", "machine: {sysctls: {a: b}}\n");
  put("notes/a.txt", "note");
  fs::create_symlink(root / "secret", root / "site/token");
  fs::create_symlink(root / "site/notes/a.txt", root / "site/link.txt");
  fs::create_symlink("..", root / "site/notes/loop");

  Command command = lab({"-f", "mine.yaml"});
  for (const char* name :
       {"https_proxy", "KUBECONFIG", "AWS_PROFILE", "GITHUB_TOKEN", "KNOWN", "GIT_DIR"}) {
    command.environment[name] = "PRIVATE";
  }
  command.environment["MINE"] = "passes";
  const std::string out = inside(R"script(
    echo changed >link.txt
    grep -rl 'PRIVATE$' .. ~ || env | grep 'PRIVATE$' || echo clean
    echo "$MINE $(git rev-parse --show-prefix) $(git ls-files | grep -c '^token$' || true) $(ls -A ~/.kube 2>/dev/null)"
    test "$(cat token)" = "$PROXMOX_VE_API_TOKEN"
    pin=$(openssl s_client -connect pve.example.net:8006 </dev/null 2>/dev/null | openssl x509 -outform der | sha256sum)
    grep -q "&pin \"${pin%% *}\"" fleet.yaml
    curl -fsS -o /dev/null --cacert "$(grep -o 'ca: [^}]*' fleet.yaml | cut -c5-)" https://unifi.example.net
    slipway validate --json
    cat fleet.yaml)script",
                                 command);
  EXPECT_THAT(out, testing::StartsWith("clean\npasses infra/ 0 \n"));
  EXPECT_THAT(out, HasSubstr("# a comment that stays"));
  EXPECT_THAT(out, Not(HasSubstr(root / "site")));
  EXPECT_THAT(out, Not(HasSubstr(root / "secret")));
  for (const char* name : {"secret", "real-ca.pem"}) EXPECT_EQ(read_file(root / name), "PRIVATE");
  EXPECT_EQ(read_file(root / "site/notes/a.txt"), "note");
}

TEST_F(Lab, CopiesWhatTheFleetNamesFromAFolderThatIsTooLarge) {
  put("fleet.yaml", loopback_fleet() + "defaults: {talos: {patches: [a/b/c/patch.yaml]}}\n");
  put("a/b/c/patch.yaml", "machine: {sysctls: {a: b}}\n");
  for (int i = 0; i < FolderCopier::most_entries + 100; ++i) {
    fs::create_hard_link(root / "site/a/b/c/patch.yaml", root / fmt::format("site/{}", i));
  }
  const CommandResult result = run(lab({"--", "sh", "-c", "slipway validate >&2 && ls | wc -l"}));
  EXPECT_THAT(result.err, HasSubstr("only part of it is copied"));
  EXPECT_THAT(parse_int(trim(result.out)),
              testing::Optional(testing::Le(FolderCopier::most_entries + 2)));
}

TEST_F(Lab, HasANetworkOfItsOwn) {
  REQUIRE_NAMESPACES();
  use_example("quickstart");
  const HttpServer outside({}, [](const HttpRequest&) { return HttpResponse{}; });
  const std::string hosts = read_file("/etc/hosts");
  EXPECT_EQ(
      inside("cut -s -d: -f1 /proc/net/dev | tr -d ' ' | grep -v '^sit0$\\|^tunl0$'; curl -s " +
             outside.origin() + " || echo $?"),
      "lo\n7\n");
  EXPECT_EQ(outside.connections(), 0);
  EXPECT_EQ(read_file("/etc/hosts"), hosts);
}

TEST_F(Lab, WorksForAnOrdinaryUser) {
  REQUIRE_NAMESPACES();
  use_example("quickstart");
  Command command = lab();
  if (::geteuid() == 0) {
    // That user may not see root's folders, so everything it runs is put within its reach.
    make_directories(root / "bin");
    const auto provide = [&](const std::string& path) {
      const std::string copy = root / ("bin/" + fs::path(path).filename().string());
      if (::link(fs::canonical(path).c_str(), copy.c_str()) != 0) fs::copy_file(path, copy);
    };
    for (const char* name : {"slipway", "slipway-lab"}) provide(test::built_program(name));
    for (const char* name : {"etcd", "etcdctl", "kube-apiserver", "kube-controller-manager",
                             "kube-scheduler", "kubectl", "talosctl", "helm"}) {
      provide(find_tool(name));
    }
    ::chmod(root.path().c_str(), 0755);
    ::chmod((root / "tmp").c_str(), 0777);
    command.arguments = {"setpriv",        "--reuid=65534",          "--regid=65534",
                         "--clear-groups", root / "bin/slipway-lab", "run"};
    command.environment["PATH"] = root / "bin:/usr/bin:/bin";
  }
  EXPECT_EQ(inside(R"(
    test "$UID" != 0
    pve /version >/dev/null
    curl -fsS -o /dev/null -w '%{remote_port}' https://factory.talos.dev/versions
    mkdir -p locked/in && chmod 0 locked)",
                   command),
            "443");
}

TEST_F(Lab, WithoutNamespacesRunsOnlyOnLoopback) {
  REQUIRE_NAMESPACES();
  // In a user namespace of this test's own that allows no further ones.
  const auto restricted = [&] {
    Command command = lab({"--", "echo", "ran"});
    command.arguments.insert(
        command.arguments.begin(),
        {"unshare", "--map-root-user", "sh", "-ec",
         R"(for kind in user net; do echo 0 >/proc/sys/user/max_${kind}_namespaces; done; exec "$@")",
         "sh"});
    return run(command);
  };
  use_example("quickstart");
  const CommandResult refused = restricted();
  EXPECT_EQ(refused.status, 1);
  EXPECT_EQ(refused.out, "");
  EXPECT_THAT(refused.err, HasSubstr("needs a private network"));
  EXPECT_THAT(refused.err, HasSubstr("proxmox.endpoint (pve.example.net)"));
  EXPECT_THAT(refused.err, HasSubstr("mirrors.imageFactory (factory.talos.dev)"));
  put("fleet.yaml", loopback_fleet());
  EXPECT_EQ(restricted().out, "ran\n");
}

class Ending : public Lab, public testing::WithParamInterface<bool> {
 protected:
  void SetUp() override {
    put("fleet.yaml", loopback_fleet());
    if (!GetParam()) return;
    REQUIRE_NAMESPACES();
    use_example("quickstart");
  }

  /// Returns once the script has run. A daemon in a session of its own is running by then.
  [[nodiscard]] std::unique_ptr<Child> start(const std::string& script) const {
    remove_path(root / "ready");
    const Command command =
        lab({"--", "bash", "-c",
             "setsid -f sleep 600; " + script + "; touch \"$0\"; while :; do sleep 0.05; done",
             root / "ready"});
    auto child = std::make_unique<Child>(
        ChildOptions{command.arguments, root / "log", command.environment, command.directory});
    EXPECT_TRUE(eventually([&] { return path_exists(root / "ready") || child->exit_status(); }));
    child->check_running();
    return child;
  }

  [[nodiscard]] bool is_gone() const {
    return list_directory(root / "tmp").empty() && processes_under(root.path()) == 0;
  }
};

TEST_P(Ending, ReturnsTheCommandsStatus) {
  EXPECT_EQ(run(lab({"--", "sh", "-c", "setsid -f sleep 600; exit 42"})).status, 42);
  EXPECT_TRUE(is_gone());
  EXPECT_EQ(run(lab({"--", "sh", "-c", "kill -KILL $$"})).status, 128 + SIGKILL);
  const CommandResult missing = run(lab({"--", "no-such-program"}));
  EXPECT_EQ(missing.status, 127);
  EXPECT_THAT(missing.err, HasSubstr("cannot run no-such-program"));
}

TEST_P(Ending, LeavesNothingAfterASignal) {
  const auto polite = start("trap 'exit 7' TERM");
  ::kill(polite->id(), SIGTERM);
  EXPECT_EQ(polite->wait(2min), 7);
  EXPECT_TRUE(is_gone());

  const auto killed = start("true");
  ::kill(killed->id(), SIGKILL);
  EXPECT_TRUE(eventually([&] { return is_gone(); }));
}

TEST_P(Ending, OutlivesAnInterrupt) {
  const auto child = start("trap 'slipway-lab calls && echo interrupted' INT");
  const auto count = [&] { return split(trim(read_file(root / "log")), '\n').size(); };
  child->signal(SIGINT);
  EXPECT_TRUE(eventually([&] { return count() > 0; }));
  ::kill(child->id(), SIGTERM);
  EXPECT_EQ(child->wait(2min), 128 + SIGTERM);
  EXPECT_EQ(read_file(root / "log"), "interrupted\n");
}

TEST_P(Ending, KeepsItsShellThroughCtrlC) {
  const CommandResult result =
      run({.arguments = {"/usr/bin/python3", test::source_path("tests/lab_run/use_shell.py"),
                         test::built_program("slipway-lab")},
           .environment = lab().environment,
           .directory = lab().directory,
           .timeout = 2min});
  EXPECT_EQ(result.status, 5) << result.out << result.err;
}

INSTANTIATE_TEST_SUITE_P(Lab, Ending, testing::Bool(), [](const auto& mode) {
  return mode.param ? "InNamespaces" : "OnLoopback";
});

}  // namespace
}  // namespace slipway::lab
