// git and helm: what they print, from stand-ins, and what they are given, with the real git.

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sys/stat.h>

#include "base/text.hpp"
#include "clients/git/repository.hpp"
#include "clients/helm/client.hpp"
#include "tests/support/errors.hpp"

namespace slipway {
namespace {

class Programs : public testing::Test {
 protected:
  Programs() {
    environment = {{"PATH", folder.path() + ":" + real_path},
                   {"HOME", folder.path()},
                   {"GIT_CONFIG_NOSYSTEM", "1"},
                   {"GIT_ALLOW_PROTOCOL", "file"}};
    write_file(folder / ".gitconfig", "[user]\nname = a\nemail = a@example.net\n");
  }

  void install(const std::string& name, const std::string& script) {
    write_file(folder / name, "#!/bin/sh\n" + script + "\n");
    ::chmod((folder / name).c_str(), 0700);
  }

  /// The real git, except that one command prints the text instead.
  void spoil_git(const std::string& command, const std::string& output) {
    write_file(folder / "output", output);
    install("git", fmt::format(R"(case "$*" in *{}*) exec cat "$HOME/output";; esac; exec {} "$@")",
                               command, find_program("git", real_path).value()));
  }

  void commit_and_push(const std::string& name, const std::string& file) {
    const std::string clone = folder / name;
    write_file(join_path(clone, file), "text\n");
    run({{"git", "init", "--quiet", "--bare", folder / "remote"}, environment});
    run({{"git", "init", "--quiet", "--initial-branch=main"}, environment, clone});
    git::Repository repository({folder / "remote", clone, environment});
    repository.commit({file}, file);
    repository.push();
  }

  const std::string real_path = current_environment()["PATH"];
  TempDir folder;
  Environment environment;
};

bool any_file(const std::string& /*path*/) { return true; }

TEST_F(Programs, GitGetsAwkwardPathsAsText) {
  const std::string name = ":(top)-a \"b\", 'c' $(d) *?[e]\\\nf";
  const std::string file = "--force/" + name;
  write_file(folder / (name + "/--force/other"), "not to be committed");
  commit_and_push(name, file);
  git::Repository repository({folder / "remote", folder / name, environment});
  const std::string commit = repository.fetch("main").value();
  EXPECT_THAT(repository.files(commit, {"--force"}, any_file),
              testing::ElementsAre(testing::Pair(file, "text\n")));
  EXPECT_TRUE(repository.includes(commit));
  EXPECT_FALSE(repository.is_ignored(file));
  EXPECT_EQ(repository.fetch("--upload-pack=false"), std::nullopt);
}

TEST_F(Programs, WhatGitWouldNotPrintIsNeitherAMissingBranchNorAShortFile) {
  commit_and_push("clone", "a");
  git::Repository repository({folder / "remote", folder / "clone", environment});
  const std::string commit = repository.fetch("main").value();
  for (const char* output : {"<html>\n", "5\nte", "99999999999\n", "-1\n"}) {
    spoil_git("ls-remote", output);
    EXPECT_THROW(repository.fetch("main"), Error) << output;
    for (const char* command : {"ls-tree", "--batch"}) {
      spoil_git(command, output);
      EXPECT_THROW((void)repository.files(commit, {"a"}, any_file), Error) << command << output;
    }
  }
}

TEST_F(Programs, WhatIsNoObjectIsNotAChartWithoutObjects) {
  install("helm", R"(if [ "$1" = pull ]; then touch "${2#*=}/a.tgz"; else cat "$HOME/output"; fi)");
  helm::Client client(environment, {});
  const auto render = [&](const std::string& output) {
    write_file(folder / "output", output);
    return client.render({"https://charts.example.net", "web", "1.0.0"}, {"web", "web"});
  };
  EXPECT_THAT(render("---\n# Source: a\n---\n{}\n---\n{apiVersion: v1, kind: Secret}\n"),
              testing::SizeIs(1));
  for (const std::string& output :
       {std::string("<html>Please log in</html>"), std::string("apiVersion: v1\nki"),
        std::string("apiVersion: v1\n"), std::string("[7]"), std::string(10'000, '[')}) {
    EXPECT_THAT(test::error_from([&] { render(output); }).what(), testing::HasSubstr("chart web"));
  }
}

}  // namespace
}  // namespace slipway
