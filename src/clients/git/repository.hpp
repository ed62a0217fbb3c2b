#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "base/process.hpp"
#include "base/tls.hpp"

namespace slipway::git {

/// Whatever is empty is not used.
struct Credentials {
  std::string username = {};
  Secret password = {};
  Secret ssh_key = {};
  std::string known_hosts = {};

  [[nodiscard]] bool empty() const { return password.empty() && ssh_key.empty(); }
};

struct Settings {
  std::string url;
  /// A path in the work tree, if there is one. It need not exist.
  std::string directory;
  Environment environment = {};
  TlsSettings tls = {};
  /// Tried when the operator's own fail.
  std::function<Credentials()> credentials = [] { return Credentials{}; };
  /// Whether a configured remote's URL names the same repository, perhaps by another protocol.
  std::function<bool(const std::string&)> is_same = {};
};

struct WorkTree {
  std::string root;
  /// Empty when HEAD is detached.
  std::string branch;
  /// The configured remote that is the repository, or "".
  std::string remote;
};

/// One remote repository, and the operator's clone of it if there is one, through `git` and so with
/// the operator's configuration. Only commit() and push() change the clone.
class Repository {
 public:
  explicit Repository(Settings settings);

  [[nodiscard]] const std::optional<WorkTree>& work_tree() const { return work_tree_; }
  /// From the work tree's root; nullopt for a path outside it.
  [[nodiscard]] std::optional<std::string> path_in_work_tree(const std::string& path) const;

  /// The remote's commit for that branch, tag or ref, which can then be read. nullopt if it has
  /// none.
  std::optional<std::string> fetch(const std::string& revision);
  [[nodiscard]] bool has_commit(const std::string& commit) const;
  /// The content of the files under these paths that `is_wanted` accepts, by path.
  [[nodiscard]] std::map<std::string, std::string> files(
      const std::string& commit, const std::vector<std::string>& paths,
      const std::function<bool(const std::string&)>& is_wanted) const;
  /// Why someone with only the settings' credentials cannot read the remote, if so.
  [[nodiscard]] std::optional<std::string> why_others_cannot_read() const;

  // These need a work tree.
  [[nodiscard]] std::vector<std::string> ignored_among(const std::vector<std::string>& paths) const;
  [[nodiscard]] bool is_ignored(const std::string& path) const {
    return !ignored_among({path}).empty();
  }
  /// Whether HEAD is that commit or descends from it.
  [[nodiscard]] bool includes(const std::string& commit) const;
  /// How many commits HEAD has beyond that one, or in all.
  [[nodiscard]] int commits_since(const std::optional<std::string>& commit) const;
  /// By any of those commits, also if a later one has taken the change back.
  [[nodiscard]] std::vector<std::string> paths_touched_since(
      const std::optional<std::string>& commit) const;
  /// Whether HEAD, or a commit before it, has that file or folder.
  [[nodiscard]] bool has_ever_held(const std::string& path) const;
  /// Commits those of these paths that differ from HEAD, and nothing else that may be staged.
  void commit(const std::vector<std::string>& paths, const std::string& message);
  /// Never by force.
  void push();

 private:
  using Arguments = std::vector<std::string>;

  [[nodiscard]] CommandResult git(const Arguments& arguments, const Environment& extra = {},
                                  const std::string& input = {}) const;
  /// Also sees what has been fetched, and puts new objects there.
  [[nodiscard]] Environment with_fetched() const;
  [[nodiscard]] Environment with_only(const Credentials& credentials) const;
  /// Runs `git <before> -- <remote> <after>`, as the operator and then with the credentials.
  std::string contact(const std::string& verb, const Arguments& before, const std::string& remote,
                      const Arguments& after, const Environment& extra);
  void find_remote();

  Settings settings_;
  TempDir scratch_;
  std::string directory_;
  std::optional<WorkTree> work_tree_;
  /// The configured remote's, since the operator may reach it another way than an engine does.
  std::string own_url_;
};

}  // namespace slipway::git
