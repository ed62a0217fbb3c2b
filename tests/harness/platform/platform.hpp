#pragma once

// Gives a World what components need: charts for the real helm, a git remote, both engines and the
// other stand-ins, and a real Vault if the fleet names OpenBao.

#include <memory>
#include <optional>
#include <set>

#include "lab/platform/platform.hpp"
#include "lab/services/vault.hpp"
#include "tests/harness/world.hpp"

namespace slipway::lab {
class HttpServer;
}

namespace slipway::test {

class Platform {
 public:
  /// Before the world's first apply. The fleet's folder becomes a repository whose `origin` is
  /// `gitops.repo`, which git rewrites to a local folder.
  explicit Platform(World& world);
  ~Platform();

  /// Runs git in the fleet's folder, and returns what it prints. Throws Error.
  std::string git(const Words& arguments);
  /// Commits everything and pushes it.
  void push(const std::string& message);
  /// At the head of the fleet's revision.
  [[nodiscard]] std::optional<std::string> remote_file(const std::string& path) const;
  /// Throws unless the fleet names OpenBao.
  lab::Vault& vault() { return vault_.value(); }
  lab::Platform& lab() { return platform_; }

 private:
  class Ticker;

  void create_repository();
  void start_vault();
  HttpResponse log_in_to_vault(const std::string& mount, const Value& login);
  void route_doors();
  HttpResponse answer_at_door(const HttpRequest& request);

  World& world_;
  TempDir remotes_;
  lab::Platform platform_;
  std::unique_ptr<lab::HttpServer> mirror_;
  std::optional<lab::Vault> vault_;
  std::set<std::string> routed_;
};

}  // namespace slipway::test
