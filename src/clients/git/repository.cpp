#include "clients/git/repository.hpp"

#include <filesystem>
#include <set>

#include <fmt/core.h>

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/masking.hpp"
#include "base/text.hpp"
#include "base/url.hpp"

namespace slipway::git {
namespace {

namespace fs = std::filesystem;

std::string complaint_in(const CommandResult& result) {
  std::vector<std::string> lines = split(result.err.empty() ? result.out : result.err, '\n');
  for (std::string& line : lines) line = std::string(trim(line));
  std::erase_if(lines,
                [](const std::string& line) { return line.empty() || line.starts_with("hint:"); });
  return printable(mask_credentials(join(lines, " ")), 600);
}

std::string output_of(const CommandResult& result, const std::string& verb) {
  if (result.status == 0) return result.out;
  throw Error(fmt::format("git {} failed: {}", verb, complaint_in(result)));
}

[[noreturn]] void throw_unexpected(const std::string& verb) {
  throw Error(fmt::format("what git {} printed is not of the usual form", verb),
              "check that `git` on the PATH is git itself, and that no wrapper adds to its output");
}

bool is_object_id(const std::string& text) {
  return !text.empty() && text.find_first_not_of("0123456789abcdef") == std::string::npos;
}

/// Git's C-style quoting, in which a path may hold a line break.
std::string quoted_path(const std::string& path) {
  const std::string escaped = replace_all(replace_all(path, "\\", "\\\\"), "\"", "\\\"");
  return '"' + replace_all(escaped, "\n", "\\n") + '"';
}

std::string line_in(const CommandResult& result) {
  return result.status == 0 ? result.out.substr(0, result.out.rfind('\n')) : "";
}

std::vector<std::string> fields_of(const std::string& text) {
  std::vector<std::string> fields = split(text, '\0');
  std::erase(fields, "");
  return fields;
}

std::string joined_fields(const std::vector<std::string>& fields) {
  return join(fields, std::string(1, '\0'));
}

/// In the environment, since arguments are public.
void configure(Environment& environment, const std::string& key, const std::string& value) {
  const std::int64_t index = parse_int(environment["GIT_CONFIG_COUNT"]).value_or(0);
  environment[fmt::format("GIT_CONFIG_KEY_{}", index)] = key;
  environment[fmt::format("GIT_CONFIG_VALUE_{}", index)] = value;
  environment["GIT_CONFIG_COUNT"] = std::to_string(index + 1);
}

}  // namespace

Repository::Repository(Settings settings)
    : settings_(std::move(settings)), own_url_(settings_.url) {
  Environment& environment = settings_.environment;
  environment["GIT_TERMINAL_PROMPT"] = "0";
  // For that server alone: hooks and filters inherit the environment, and may call others.
  if (const auto url = Url::parse(settings_.url); url && settings_.tls.insecure)
    configure(environment, fmt::format("http.{}.sslVerify", url->origin()), "false");
  if (!settings_.tls.ca.empty()) {
    write_file(environment["GIT_SSL_CAINFO"] = scratch_ / "ca.pem", settings_.tls.ca);
  }
  fs::path nearest = fs::weakly_canonical(fs::absolute(settings_.directory));
  while (!fs::is_directory(nearest)) nearest = nearest.parent_path();
  directory_ = nearest.string();

  const std::string root = line_in(git({"rev-parse", "--show-toplevel"}));
  if (root.empty()) {
    directory_ = scratch_.path();
    output_of(git({"init", "--quiet", "--bare", "--template="}), "init");
    environment["GIT_DIR"] = directory_;
    return;
  }
  directory_ = root;
  const std::string head = line_in(git({"symbolic-ref", "--quiet", "HEAD"}));
  constexpr std::string_view branches = "refs/heads/";
  work_tree_ = {root, head.starts_with(branches) ? head.substr(branches.size()) : "", ""};
  const std::string objects = line_in(git({"rev-parse", "--git-path", "objects"}));
  write_file(scratch_ / "objects/info/alternates", quoted_path(join_path(root, objects)) + "\n");
  find_remote();
}

void Repository::find_remote() {
  const CommandResult urls = git({"config", "-z", "--get-regexp", R"(^remote\..*\.url$)"});
  for (const std::string& entry : fields_of(urls.out)) {
    const std::size_t end = entry.find(".url\n");
    if (end == std::string::npos) continue;
    const std::string name = entry.substr(7, end - 7);
    const std::string url = entry.substr(end + 5);
    if (url != settings_.url && !(settings_.is_same && settings_.is_same(url))) continue;
    if (!work_tree_->remote.empty() && name != "origin") continue;
    work_tree_->remote = name;
    own_url_ = url;
  }
}

std::optional<std::string> Repository::path_in_work_tree(const std::string& path) const {
  if (!work_tree_) return std::nullopt;
  std::string relative = fs::weakly_canonical(fs::absolute(path))
                             .lexically_relative(fs::weakly_canonical(work_tree_->root))
                             .string();
  if (relative.ends_with('/')) relative.pop_back();
  if (relative == ".." || relative.starts_with("../")) return std::nullopt;
  return relative;
}

std::optional<std::string> Repository::fetch(const std::string& revision) {
  const Arguments refs = {"refs/heads/" + revision, "refs/tags/" + revision + "^{}",
                          "refs/tags/" + revision, revision};
  std::map<std::string, std::string> commits;
  for (const std::string& line : split(contact("read", {"ls-remote"}, own_url_, refs, {}), '\n')) {
    if (line.empty()) continue;
    const auto parts = split(line, '\t');
    if (parts.size() != 2 || !is_object_id(parts[0])) throw_unexpected("ls-remote");
    commits[parts[1]] = parts[0];
  }
  for (const std::string& ref : refs) {
    if (!commits.contains(ref)) continue;
    if (has_commit(commits[ref])) return commits[ref];
    Arguments command = {"fetch",        "--quiet",
                         "--no-tags",    "--no-write-fetch-head",
                         "--no-auto-gc", "--no-recurse-submodules"};
    if (!work_tree_) command.emplace_back("--depth=1");
    contact("read", command, own_url_, {replace_all(ref, "^{}", "")}, with_fetched());
    if (has_commit(commits[ref])) return commits[ref];
    throw Error(ErrorKind::transient, fmt::format("{} moved while it was being read", revision));
  }
  return std::nullopt;
}

bool Repository::has_commit(const std::string& commit) const {
  return is_object_id(commit) &&
         git({"cat-file", "-e", commit + "^{commit}"}, with_fetched()).status == 0;
}

std::map<std::string, std::string> Repository::files(
    const std::string& commit, const std::vector<std::string>& paths,
    const std::function<bool(const std::string&)>& is_wanted) const {
  Arguments listing = {"--literal-pathspecs", "ls-tree", "-r", "-z", commit, "--"};
  listing.insert(listing.end(), paths.begin(), paths.end());
  std::vector<std::string> names;
  std::string ids;
  // Each is "<mode> <type> <id>\t<path>".
  for (const std::string& entry : fields_of(output_of(git(listing, with_fetched()), "ls-tree"))) {
    const std::size_t tab = entry.find('\t');
    const std::vector<std::string> facts = split(entry.substr(0, tab), ' ');
    if (tab == std::string::npos || facts.size() != 3) throw_unexpected("ls-tree");
    if (facts[1] != "blob" || !is_wanted(entry.substr(tab + 1))) continue;
    names.push_back(entry.substr(tab + 1));
    ids += facts[2] + "\n";
  }
  const std::string all =
      output_of(git({"cat-file", "--batch=%(objectsize)"}, with_fetched(), ids), "cat-file");
  std::map<std::string, std::string> files;
  std::size_t at = 0;
  for (const std::string& name : names) {
    const std::size_t start = all.find('\n', at) + 1;
    if (start == 0) throw_unexpected("cat-file");
    const auto size = parse_int(all.substr(at, start - at - 1));
    if (!size) throw Error(fmt::format("git cannot read {} in {}", printable(name), commit));
    files[name] = all.substr(start, static_cast<std::size_t>(*size));
    at = start + files[name].size() + 1;
    if (at > all.size()) throw_unexpected("cat-file");
  }
  return files;
}

std::optional<std::string> Repository::why_others_cannot_read() const {
  const CommandResult result =
      git({"ls-remote", "--", settings_.url, "HEAD"}, with_only(settings_.credentials()));
  return result.status == 0 ? std::nullopt : std::optional(complaint_in(result));
}

std::vector<std::string> Repository::ignored_among(const std::vector<std::string>& paths) const {
  std::string asked;
  for (const std::string& path : paths) asked += "./" + path + '\0';
  std::vector<std::string> ignored =
      fields_of(git({"check-ignore", "-z", "--stdin"}, {}, asked).out);
  for (std::string& path : ignored) path.erase(0, 2);
  return ignored;
}

bool Repository::includes(const std::string& commit) const {
  return git({"merge-base", "--is-ancestor", commit, "HEAD"}, with_fetched()).status == 0;
}

int Repository::commits_since(const std::optional<std::string>& commit) const {
  const CommandResult count =
      git({"rev-list", "--count", commit ? *commit + "..HEAD" : "HEAD", "--"}, with_fetched());
  if (count.status == 0 && !parse_int(line_in(count))) throw_unexpected("rev-list");
  return static_cast<int>(parse_int(line_in(count)).value_or(0));
}

std::vector<std::string> Repository::paths_touched_since(
    const std::optional<std::string>& commit) const {
  if (commits_since(commit) == 0) return {};
  // Of a move, only the new name. Of a merge, only what it changes against every parent.
  return fields_of(
      output_of(git({"-c", "log.showRoot=true", "log", "--format=", "--no-show-signature",
                     "--name-only", "--find-renames", "--diff-merges=combined", "-z",
                     commit ? *commit + "..HEAD" : "HEAD", "--"},
                    with_fetched()),
                "log"));
}

bool Repository::has_ever_held(const std::string& path) const {
  return !line_in(git({"--literal-pathspecs", "rev-list", "-1", "HEAD", "--", path})).empty();
}

void Repository::commit(const std::vector<std::string>& paths, const std::string& message) {
  output_of(
      git({"update-index", "--add", "--remove", "-z", "--stdin"}, {}, joined_fields(paths) + '\0'),
      "add");
  const std::set<std::string> ours(paths.begin(), paths.end());
  std::vector<std::string> changed =
      fields_of(output_of(git({"diff", "--cached", "--name-only", "--no-renames", "-z"}), "diff"));
  std::erase_if(changed, [&](const std::string& path) { return !ours.contains(path); });
  if (changed.empty()) return;
  const CommandResult result =
      git({"--literal-pathspecs", "commit", "--quiet", "--only", "--message=" + message,
           "--pathspec-from-file=-", "--pathspec-file-nul"},
          {}, joined_fields(changed));
  if (result.status == 0) return;
  throw Error("git commit failed: " + complaint_in(result),
              "the files are written and staged; fix that, and run the command again");
}

void Repository::push() {
  const WorkTree& tree = work_tree_.value();
  contact("push to", {"push", "--quiet", "--no-follow-tags"},
          tree.remote.empty() ? settings_.url : tree.remote, {"HEAD:refs/heads/" + tree.branch},
          {});
}

CommandResult Repository::git(const Arguments& arguments, const Environment& extra,
                              const std::string& input) const {
  Command command{{"git"}, extra, directory_, input, 5min};
  command.arguments.insert(command.arguments.end(), arguments.begin(), arguments.end());
  command.environment.insert(settings_.environment.begin(), settings_.environment.end());
  return run(command);
}

Environment Repository::with_fetched() const {
  return {{"GIT_OBJECT_DIRECTORY", scratch_ / "objects"}};
}

Environment Repository::with_only(const Credentials& credentials) const {
  Environment environment = settings_.environment;
  // Without helpers, git also cannot save these among the operator's own.
  configure(environment, "credential.helper", "");
  environment["GIT_ASKPASS"] = "";
  if (!credentials.password.empty()) {
    configure(environment, fmt::format("http.{}.extraHeader", settings_.url),
              "Authorization: Basic " +
                  base64_encode(credentials.username + ":" + credentials.password.reveal()));
  }
  if (credentials.ssh_key.empty()) return environment;
  // OpenSSH cannot read a key whose last line has no ending.
  write_file(environment["SLIPWAY_SSH_KEY"] = scratch_ / "key",
             std::string(trim(credentials.ssh_key.reveal())) + "\n", FileAccess::owner_only);
  std::string& ssh = environment["GIT_SSH_COMMAND"];
  ssh = R"(ssh -o BatchMode=yes -o IdentitiesOnly=yes -o IdentityAgent=none -i "$SLIPWAY_SSH_KEY")";
  if (!credentials.known_hosts.empty()) {
    write_file(environment["SLIPWAY_KNOWN_HOSTS"] = scratch_ / "known_hosts",
               credentials.known_hosts + "\n");
    ssh += R"( -o StrictHostKeyChecking=yes -o "UserKnownHostsFile=$SLIPWAY_KNOWN_HOSTS")";
  }
  return environment;
}

std::string Repository::contact(const std::string& verb, const Arguments& before,
                                const std::string& remote, const Arguments& after,
                                const Environment& extra) {
  const auto attempt = [&](const std::string& place, Environment environment) {
    Arguments arguments = before;
    arguments.insert(arguments.end(), {"--", place});
    arguments.insert(arguments.end(), after.begin(), after.end());
    for (const auto& [name, value] : extra) environment[name] = value;
    return git(arguments, environment);
  };
  const CommandResult own = attempt(remote, {});
  if (own.status == 0) return own.out;
  std::string complaint = complaint_in(own);
  if (const Credentials credentials = settings_.credentials(); !credentials.empty()) {
    const CommandResult second = attempt(settings_.url, with_only(credentials));
    if (second.status == 0) return second.out;
    if (complaint_in(second) != complaint) {
      complaint += "; with the fleet's credentials: " + complaint_in(second);
    }
  }
  throw Error(fmt::format("git cannot {} {}: {}", verb, mask_credentials(settings_.url), complaint),
              "make that work with git itself, without a prompt, and run the command again");
}

}  // namespace slipway::git
