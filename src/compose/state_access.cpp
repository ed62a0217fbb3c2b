#include "compose/state_access.hpp"

#include <fmt/core.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "state/local_store.hpp"

namespace slipway::compose {
namespace {

std::unique_ptr<state::Cipher> open_cipher(Workspace& workspace, bool is_first_write) {
  const fleet::StateSettings& settings = workspace.fleet().state;
  if (!settings.key.defaulted || settings.location || workspace.secrets().find(settings.key)) {
    return std::make_unique<state::Cipher>(workspace.secrets().resolve(settings.key),
                                           fleet::describe(settings.key));
  }
  const std::string path = key_file_path(workspace);
  if (!path_exists(path) && !is_first_write) {
    throw Error(
        fmt::format("the state in {} needs its key, but SLIPWAY_STATE_KEY is not set and {} "
                    "does not exist",
                    settings.dir.resolved, path),
        "put the saved key in either place");
  }
  if (!path_exists(path)) {
    write_file(path, state::generate_key().reveal() + "\n", FileAccess::owner_only);
    workspace.runtime().notify(fmt::format(
        "Made the key that encrypts this fleet's state: {}\n"
        "Save a copy of it, and of {}. Without both, slipway cannot manage these clusters.",
        path, settings.dir.resolved));
  }
  return std::make_unique<state::Cipher>(Secret(std::string(trim(read_file(path)))), path);
}

}  // namespace

std::unique_ptr<state::Repository> open_repository(Workspace& workspace) {
  const fleet::Fleet& fleet = workspace.fleet();
  return std::make_unique<state::Repository>(
      fleet.name, std::make_unique<state::LocalStore>(fleet.state.dir.resolved),
      [&workspace](bool is_first_write) { return open_cipher(workspace, is_first_write); });
}

std::string key_file_path(const Workspace& workspace) {
  Environment environment = workspace.runtime().environment;
  std::string folder = environment["XDG_CONFIG_HOME"];
  if (folder.empty() && !environment["HOME"].empty()) folder = environment["HOME"] + "/.config";
  if (folder.empty()) {
    throw Error("there is nowhere to keep the state's key, as HOME is not set",
                "set SLIPWAY_STATE_KEY");
  }
  return fmt::format("{}/slipway/keys/{}.key", folder, workspace.fleet().name);
}

}  // namespace slipway::compose
