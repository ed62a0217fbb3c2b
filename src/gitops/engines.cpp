#include "gitops/engines.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "platform/resolve.hpp"

namespace slipway::gitops {

const EngineDialect& dialect_of(fleet::Engine engine) {
  return engine == fleet::Engine::flux ? flux_dialect() : argocd_dialect();
}

std::string repository_path(const fleet::Fleet& fleet, const std::string& path) {
  const std::string& base = fleet.gitops.value().path;
  return base.empty() || base == "." ? path : base + "/" + path;
}

std::string generated_folder(const std::string& cluster, const std::string& name) {
  return fmt::format("generated/{}/{}", cluster, name);
}

bool shares_credentials(const fleet::Fleet& fleet, const std::string& repo) {
  const std::string& own = fleet.gitops.value().repo;
  const platform::GitAddress ours = platform::parse_git_address(own);
  const platform::GitAddress theirs = platform::parse_git_address(repo);
  return ours.is_ssh == theirs.is_ssh && own.starts_with("http:") == repo.starts_with("http:") &&
         to_lower(ours.host) == to_lower(theirs.host) && ours.port == theirs.port;
}

std::vector<SecretKey> password_keys(const fleet::GitopsSettings& gitops) {
  if (!gitops.password) return {};
  // Servers that take a token as the password take any user name with it, but not an empty one.
  return {platform::key_from("username", gitops.username.value_or(fleet::TextOrRef{"git"})),
          platform::reference_key("password", *gitops.password)};
}

std::string api_server_url(const fleet::Cluster& cluster) {
  return fmt::format("https://{}:6443", cluster.network.endpoint);
}

std::string engine_object_name(const std::string& cluster, const std::string& unit) {
  return cluster + "-" + unit;
}

}  // namespace slipway::gitops
