#include "tests/support/paths.hpp"

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/process.hpp"

namespace slipway::test {

std::string source_path(const std::string& relative) {
  return join_path(SLIPWAY_SOURCE_DIR, relative);
}

std::string built_program(const std::string& name) {
  return join_path(SLIPWAY_BINARY_DIR "/bin", name);
}

std::string tool(const std::string& name) {
  Environment environment = current_environment();
  environment.try_emplace("XDG_CACHE_HOME", environment["HOME"] + "/.cache");
  const std::string pinned = environment["XDG_CACHE_HOME"] + "/slipway/tools/bin";
  if (const auto path = find_program(name, pinned + ":" + environment["PATH"])) return *path;
  throw Error(name + " is not installed: run scripts/test");
}

std::string upstream_path(const std::string& relative) {
  Environment environment = current_environment();
  environment.try_emplace("SLIPWAY_UPSTREAM", source_path("../shared/upstream"));
  return join_path(environment["SLIPWAY_UPSTREAM"], relative);
}

bool has_upstream() { return path_exists(upstream_path("proxmox")); }

bool is_ci() { return !current_environment()["CI"].empty(); }

}  // namespace slipway::test
