#include "lab/git/remotes.hpp"

#include <fmt/core.h>

#include "base/files.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "base/version.hpp"

namespace slipway::lab::git {
namespace {

const Environment plain_git = {{"GIT_CONFIG_GLOBAL", "/dev/null"},
                               {"GIT_CONFIG_NOSYSTEM", "1"},
                               {"GIT_ALLOW_PROTOCOL", "file"},
                               {"GIT_AUTHOR_NAME", "slipway lab"},
                               {"GIT_AUTHOR_EMAIL", "lab@lab.example"},
                               {"GIT_COMMITTER_NAME", "slipway lab"},
                               {"GIT_COMMITTER_EMAIL", "lab@lab.example"}};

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

std::string run_git(const std::string& folder, std::vector<std::string> arguments,
                    const std::string& input) {
  arguments.insert(arguments.begin(), "git");
  CommandResult result = run({arguments, plain_git, folder, input});
  if (result.status != 0) {
    throw Error(fmt::format("git {} failed in the lab: {}", arguments[1], printable(result.err)));
  }
  return std::move(result.out);
}

Address Address::parse(std::string url) {
  const std::size_t scheme_end = url.find("://");
  const bool has_scheme = scheme_end != std::string::npos;
  const std::size_t start = has_scheme ? scheme_end + 3 : 0;
  if (const std::size_t at = url.find('@'); at < url.find('/', start)) {
    url.erase(start, at + 1 - start);
  }
  const std::size_t end = std::min(url.find(has_scheme ? '/' : ':', start), url.size());
  const std::string authority = url.substr(start, end - start);
  std::vector<std::string> parts = split(url.substr(std::min(end + 1, url.size())), '/');
  std::erase_if(parts, [](const std::string& part) { return part.empty() || part == ".."; });
  std::string path = join(parts, "/");
  if (path.ends_with(".git")) path.resize(path.size() - 4);
  return {to_lower(authority.substr(0, authority.find(':'))), path, Url::parse(url)};
}

std::string Remotes::folder_of(const std::string& url) const {
  const Address address = Address::parse(url);
  return fmt::format("{}/{}_/{}.git", folder_, address.host, address.path);
}

void Remotes::mirror(const std::string& url, const std::string& repository) const {
  run_git(repository, {"clone", "--quiet", "--bare", "--template=", ".", folder_of(url)});
}

void Remotes::commit(const std::string& url, const std::string& revision, const Tree& files) const {
  const std::string folder = folder_of(url);
  const bool is_tag = Version::parse(revision).has_value();
  std::string ref = revision.empty() || revision == "HEAD" ? "main" : revision;
  if (!ref.starts_with("refs/")) ref = (is_tag ? "refs/tags/" : "refs/heads/") + ref;
  if (!path_exists(folder)) {
    make_directories(folder);
    run_git(folder, {"init", "--quiet", "--bare", "--template=", "--initial-branch=main"});
  }
  std::string script = fmt::format(
      "commit {}\ncommitter slipway lab <lab@lab.example> now\ndata 9\nStand-in\n", ref);
  if (!run_git(folder, {"for-each-ref", ref}).empty()) script += fmt::format("from {}^0\n", ref);
  for (const auto& [path, text] : files) {
    script += fmt::format("M 644 inline {}\ndata {}\n{}\n", path, text.size(), text);
  }
  run_git(folder, {"fast-import", "--quiet", "--date-format=now"}, script);
}

void Remotes::require(const std::string& host, Credentials credentials) {
  const std::lock_guard lock(mutex_);
  required_[host] = std::move(credentials);
}

void Remotes::admit(const Address& address, const Credentials& shown) const {
  const std::lock_guard lock(mutex_);
  const auto found = required_.find(address.host);
  const Credentials wanted = found == required_.end() ? Credentials() : found->second;
  if (address.http) {
    if (wanted.password.empty() || wanted.password == trim(shown.password)) return;
    throw Error("authentication required: Unauthorized");
  }
  const std::string_view host_key =
      wanted.known_hosts.empty() ? std::string_view(address.host) : trim(wanted.known_hosts);
  if (!contains(shown.known_hosts, host_key) && !contains(shown.known_hosts, "|1|")) {
    throw Error("ssh: handshake failed: knownhosts: key is unknown");
  }
  if (shown.ssh_key.empty() ||
      (!wanted.ssh_key.empty() && trim(wanted.ssh_key) != trim(shown.ssh_key))) {
    throw Error(
        "ssh: handshake failed: ssh: unable to authenticate, attempted methods [none "
        "publickey], no supported methods remain");
  }
}

std::string Remotes::resolve(const std::string& url, const std::string& revision,
                             const Credentials& shown) const {
  admit(Address::parse(url), shown);
  const std::string folder = folder_of(url);
  if (!path_exists(folder)) throw Error("repository not found");
  const std::string answer =
      run_git(folder, {"cat-file", "--batch-check"}, printable(revision) + "^{commit}\n");
  if (!contains(answer, " commit ")) {
    throw Error(fmt::format("unable to resolve '{}' to a commit SHA", revision));
  }
  return answer.substr(0, answer.find(' '));
}

std::shared_ptr<const Tree> Remotes::read(const std::string& url, const std::string& commit) const {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<const Tree>& known = trees_[commit];
  if (known) return known;
  std::vector<std::string> paths;
  std::string wanted;
  for (const std::string& line : split(run_git(folder_of(url), {"ls-tree", "-rz", commit}), '\0')) {
    const std::size_t tab = line.find('\t');
    if (!line.starts_with("100")) continue;
    paths.push_back(line.substr(tab + 1));
    wanted += split(line.substr(0, tab), ' ').back() + "\n";
  }
  const std::string blobs = run_git(folder_of(url), {"cat-file", "--batch=%(objectsize)"}, wanted);
  Tree tree;
  std::size_t at = 0;
  for (const std::string& path : paths) {
    const std::size_t start = blobs.find('\n', at) + 1;
    const auto size = static_cast<std::size_t>(parse_int(blobs.substr(at, start - at - 1)).value());
    tree[path] = blobs.substr(start, size);
    at = start + size + 1;
  }
  return known = std::make_shared<const Tree>(std::move(tree));
}

HttpResponse Remotes::serve(const HttpRequest& request) const {
  const Url url = Url::parse(request.url).value_or(Url{});
  for (const std::string ending : {"/info/refs", "/git-upload-pack", "/git-receive-pack"}) {
    if (!url.path.ends_with(ending)) continue;
    const std::string folder =
        folder_of(url.origin() + url.path.substr(0, url.path.size() - ending.size()));
    if (!path_exists(folder)) break;
    const Environment variables = {
        {"GIT_PROJECT_ROOT", folder},
        {"GIT_HTTP_EXPORT_ALL", "1"},
        {"GIT_PROTOCOL", find_header(request.headers, "Git-Protocol")},
        {"PATH_INFO", ending},
        {"QUERY_STRING", url.query},
        {"REQUEST_METHOD", request.method},
        {"REMOTE_USER", "lab"},
        {"CONTENT_TYPE", find_header(request.headers, "Content-Type")},
        {"CONTENT_LENGTH", std::to_string(request.body.size())},
        {"HTTP_CONTENT_ENCODING", find_header(request.headers, "Content-Encoding")}};
    return from_cgi(run({{"git", "http-backend"}, variables, folder, request.body}).out);
  }
  return {404, "", {{"Content-Type", "text/plain"}}, "Repository not found\n"};
}

}  // namespace slipway::lab::git
