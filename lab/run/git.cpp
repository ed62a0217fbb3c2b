#include "lab/run/git.hpp"

#include <sys/stat.h>

#include "base/files.hpp"
#include "base/process.hpp"
#include "base/text.hpp"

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

void git(const std::string& repository, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), "git");
  const CommandResult result = run({.arguments = arguments, .directory = repository});
  if (result.status != 0) {
    throw Error("git " + arguments[1] + " failed in the lab's copy: " + printable(result.err));
  }
}

std::string branch_for(const std::string& revision) {
  const bool is_branch = run({{"git", "check-ref-format", "--branch", revision}}).status == 0;
  return is_branch ? revision : "main";
}

std::string without_suffix(std::string path) {
  if (path.ends_with('/')) path.pop_back();
  return path.ends_with(".git") ? path.substr(0, path.size() - 4) : path;
}

HttpResponse from_cgi(const std::string& output) {
  const std::size_t end = output.find("\r\n\r\n");
  if (end == std::string::npos) return {500};
  HttpResponse response{.body = output.substr(end + 4)};
  for (const std::string& line : split(output.substr(0, end), '\n')) {
    const std::string name = line.substr(0, line.find(':'));
    const std::string value(trim(line.substr(std::min(line.size(), name.size() + 1))));
    if (name == "Status") {
      response.status = static_cast<int>(parse_int(value.substr(0, 3)).value_or(500));
    } else {
      response.headers.emplace_back(name, value);
    }
  }
  return response;
}

}  // namespace

void create_repository(const std::string& repository, const std::vector<std::string>& ignored,
                       const Value& gitops, const std::string& scratch) {
  write_file(scratch + "/home/.gitconfig", user_settings);
  const std::string branch = branch_for(gitops["revision"].text());
  git(repository, {"init", "--quiet", "--template=", "--initial-branch", branch});
  write_file(repository + "/.git/info/exclude", join(ignored, "\n") + "\n");
  git(repository, {"add", "--all"});
  git(repository, {"commit", "--quiet", "--allow-empty", "--message", "Copy the fleet"});
  if (gitops["repo"].text().empty()) return;

  git(repository, {"clone", "--quiet", "--bare", "--template=", ".", scratch + "/remote.git"});
  git(repository, {"remote", "add", "--", "origin", gitops["repo"].text()});
  git(repository, {"update-ref", "refs/remotes/origin/" + branch, "HEAD"});
  git(repository, {"branch", "--quiet", "--set-upstream-to", "origin/" + branch});
  if (http_remote(gitops)) return;
  const std::string ssh = scratch + "/bin/ssh";
  write_file(ssh, ssh_stand_in);
  if (::chmod(ssh.c_str(), 0755) != 0) throw_system_error("write", ssh);
}

std::optional<Url> http_remote(const Value& gitops) {
  std::string repo = gitops["repo"].text();
  const std::size_t scheme_end = repo.find("://");
  if (scheme_end == std::string::npos) return std::nullopt;
  const std::size_t host = scheme_end + 3;
  if (const std::size_t at = repo.find('@'); at < repo.find('/', host)) {
    repo.erase(host, at + 1 - host);
  }
  return Url::parse(repo);
}

HttpResponse serve_git(const std::string& scratch, const Url& remote, const HttpRequest& request) {
  const Url url = Url::parse(request.url).value_or(Url{});
  for (const std::string ending : {"/info/refs", "/git-upload-pack", "/git-receive-pack"}) {
    if (!url.path.ends_with(ending) ||
        without_suffix(url.path.substr(0, url.path.size() - ending.size())) !=
            without_suffix(remote.path)) {
      continue;
    }
    const Environment variables = {
        {"GIT_PROJECT_ROOT", scratch},
        {"GIT_HTTP_EXPORT_ALL", "1"},
        {"GIT_PROTOCOL", find_header(request.headers, "Git-Protocol")},
        {"PATH_INFO", "/remote.git" + ending},
        {"QUERY_STRING", url.query},
        {"REQUEST_METHOD", request.method},
        {"REMOTE_USER", "lab"},
        {"CONTENT_TYPE", find_header(request.headers, "Content-Type")},
        {"CONTENT_LENGTH", std::to_string(request.body.size())},
        {"HTTP_CONTENT_ENCODING", find_header(request.headers, "Content-Encoding")}};
    return from_cgi(run({{"git", "http-backend"}, variables, scratch, request.body}).out);
  }
  return {404, "", {{"Content-Type", "text/plain"}}, "Repository not found\n"};
}

}  // namespace slipway::lab
