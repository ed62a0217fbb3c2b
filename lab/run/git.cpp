#include "lab/run/git.hpp"

#include <filesystem>

#include <sys/stat.h>

#include "base/files.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "lab/git/remotes.hpp"

namespace slipway::lab {
namespace {

constexpr const char* user_settings = R"([user]
	name = slipway lab
	email = lab@lab.example
[maintenance]
	auto = false
)";

constexpr const char* ssh_stand_in = R"script(#!/bin/sh
# Stands in for the git server. Its last argument is the command that git wants run there.
for request; do :; done
case $request in
git-upload-pack\ *) exec git upload-pack "$(dirname "$0")/../remote.git" ;;
git-receive-pack\ *) exec git receive-pack "$(dirname "$0")/../remote.git" ;;
esac
echo "ssh: in the lab, only the fleet's git remote answers" >&2
exit 255
)script";

std::string branch_for(const std::string& revision) {
  const bool is_branch = run({{"git", "check-ref-format", "--branch", revision}}).status == 0;
  return is_branch ? revision : "main";
}

}  // namespace

void create_repository(const std::string& repository, const std::vector<std::string>& ignored,
                       const Value& gitops, const std::string& scratch) {
  write_file(scratch + "/home/.gitconfig", user_settings);
  const std::string branch = branch_for(gitops["revision"].text());
  git::run_git(repository, {"init", "--quiet", "--template=", "--initial-branch", branch});
  write_file(repository + "/.git/info/exclude", join(ignored, "\n") + "\n");
  git::run_git(repository, {"add", "--all"});
  git::run_git(repository, {"commit", "--quiet", "--allow-empty", "--message", "Copy the fleet"});
  if (gitops["repo"].text().empty()) return;

  const git::Remotes remotes(remotes_folder(scratch));
  remotes.mirror(gitops["repo"].text(), repository);
  std::filesystem::create_directory_symlink(remotes.folder_of(gitops["repo"].text()),
                                            scratch + "/remote.git");
  git::run_git(repository, {"remote", "add", "--", "origin", gitops["repo"].text()});
  git::run_git(repository, {"update-ref", "refs/remotes/origin/" + branch, "HEAD"});
  git::run_git(repository, {"branch", "--quiet", "--set-upstream-to", "origin/" + branch});
  if (git::Address::parse(gitops["repo"].text()).http) return;
  const std::string ssh = scratch + "/bin/ssh";
  write_file(ssh, ssh_stand_in);
  if (::chmod(ssh.c_str(), 0755) != 0) throw_system_error("write", ssh);
}

}  // namespace slipway::lab
