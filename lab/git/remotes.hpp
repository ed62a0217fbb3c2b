#pragma once

// The git repositories that a fleet names: real bare ones, in a folder.

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/http.hpp"
#include "base/url.hpp"

namespace slipway::lab::git {

/// Runs git there with none of the user's settings, and returns what it prints. Throws Error.
std::string run_git(const std::string& folder, std::vector<std::string> arguments,
                    const std::string& input = {});

/// Of a URL of any scheme, or of `user@host:path`.
struct Address {
  std::string host;
  /// With no slash at either end, and no `.git`.
  std::string path;
  /// nullopt for SSH.
  std::optional<Url> http = {};

  static Address parse(std::string url);
};

struct Credentials {
  std::string password = {};
  std::string ssh_key = {};
  std::string known_hosts = {};
};

/// Contents, by path.
using Tree = std::map<std::string, std::string>;

/// Safe from any thread.
class Remotes {
 public:
  explicit Remotes(std::string folder) : folder_(std::move(folder)) {}

  /// Where that repository is kept, whether or not it exists.
  [[nodiscard]] std::string folder_of(const std::string& url) const;
  /// Makes the repository a copy of a local one.
  void mirror(const std::string& url, const std::string& repository) const;
  /// Commits the files to that branch, or under that tag, making the repository if need be.
  void commit(const std::string& url, const std::string& revision, const Tree& files) const;
  /// What an engine must show to that host. An empty part is not checked, but SSH needs some key.
  void require(const std::string& host, Credentials credentials);

  /// As an engine fetches: the commit that the revision names. Throws Error in a client's words.
  [[nodiscard]] std::string resolve(const std::string& url, const std::string& revision,
                                    const Credentials& shown) const;
  [[nodiscard]] std::shared_ptr<const Tree> read(const std::string& url,
                                                 const std::string& commit) const;
  /// Answers through git's own HTTP backend. Anyone may fetch and push.
  [[nodiscard]] HttpResponse serve(const HttpRequest& request) const;

 private:
  void admit(const Address& address, const Credentials& shown) const;

  const std::string folder_;
  mutable std::mutex mutex_;
  std::map<std::string, Credentials> required_;
  mutable std::map<std::string, std::shared_ptr<const Tree>> trees_;
};

}  // namespace slipway::lab::git
