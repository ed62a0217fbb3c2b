#include "tests/harness/frozen/frozen.hpp"

#include <chrono>
#include <filesystem>
#include <map>
#include <set>

#include <fmt/core.h>

#include "base/json.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "lab/run/real_services.hpp"
#include "tests/support/paths.hpp"

namespace slipway::test {
namespace {

constexpr const char* journal_name = "site.json.gz";
constexpr const char* state_folder = ".slipway/";
/// In the form of a generated key, which needs no slow derivation.
const std::string frozen_key = "slipway-key-" + std::string(64, '1');

std::string through_gzip(const std::string& flags, const std::string& input) {
  const CommandResult result = run({.arguments = {"gzip", flags}, .input = input});
  if (result.status != 0) throw Error(result.err);
  return result.out;
}

/// What changes when a VM is replaced, powered on again or rebooted, by its name.
std::map<std::string, std::string> lives_in(World& world) {
  std::map<std::string, std::string> lives;
  for (lab::proxmox::VmView& vm : world.proxmox().vms()) {
    const auto node = world.site().find_node(std::to_string(vm.vmid));
    lives[vm.name] += fmt::format("{} {} {} {};", vm.vmid, vm.config["smbios1"], vm.starts,
                                  node ? node->boots : 0);
  }
  return lives;
}

}  // namespace

Frozen::Frozen(const std::string& name) : folder_(source_path("tests/day_two/" + name)) {
  if (const auto packed = read_file_if_present(join_path(folder_, journal_name)))
    journal_ = parse_json(through_gzip("-d", *packed));
}

Frozen::~Frozen() = default;

std::string Frozen::fleet() const { return read_file(join_path(folder_, "fleet.yaml")); }

WorldOptions Frozen::options() const {
  const Time now = std::chrono::floor<std::chrono::seconds>(SystemClock().now());
  return {.start = parse_time(journal_["start"].text()).value_or(now)};
}

void Frozen::thaw(World& world, Platform& platform, const std::function<void(Journal&)>& make) {
  world.environment["SLIPWAY_STATE_KEY"] = frozen_key;
  lab::Scenario without_vault = world.scenario();
  without_vault.vault.reset();
  stores_ = std::make_unique<lab::RealServices>(without_vault, world.surroundings());
  if (journal_.is_null()) {
    freeze(world, make);
    throw Error("made " + folder_ + "; run the test again to open it");
  }
  for (const std::string& name : list_directory(folder_)) {
    if (name == journal_name) continue;
    write_file(world.path((name.ends_with(".state") ? state_folder : "") + name),
               read_file(join_path(folder_, name)));
  }
  for (const Value::Entry& file : journal_["tree"].entries())
    write_file(world.path(file.key), file.value.text());
  if (path_exists(world.path(".git"))) platform.push("Render the fleet");
  replay(journal_, world);
  world.site().clear_calls();
}

void Frozen::freeze(World& world, const std::function<void(Journal&)>& make) const {
  Journal journal(world);
  world.on_http = [&](const HttpRequest& request) { return journal.send(request); };
  world.on_rpc = [&](const RpcRequest& request) { return journal.call(request); };
  make(journal);
  world.on_http = nullptr;
  world.on_rpc = nullptr;
  if (testing::Test::HasFailure()) throw Error("nothing was stored");

  Value stored = journal.to_value();
  const std::filesystem::path top = parent_path(world.path("fleet.yaml"));
  for (const auto& entry : std::filesystem::recursive_directory_iterator(top)) {
    const std::string path = entry.path().lexically_relative(top);
    if (!entry.is_regular_file() || path.starts_with(".git/") || path == "fleet.yaml") continue;
    if (path == "fleet.lock" || path.ends_with(".state")) {
      write_file(join_path(folder_, entry.path().filename()), read_file(entry.path()));
    } else if (!path.starts_with(state_folder)) {
      stored.at("tree").set(path, read_file(entry.path()));
    }
  }
  write_file(join_path(folder_, journal_name), through_gzip("-9n", to_pretty_json(stored)));
}

testing::AssertionResult disturbs_only(World& world, const Words& nodes, const Words& flags) {
  const std::set<std::string> expected(nodes.begin(), nodes.end());
  const Outcome plan = world.run({"plan", "--json"});
  if (plan.status != 0) return plan.is(0);
  const Value document = plan.json();
  std::set<std::string> planned;
  for (const Value& change : document["changes"].items()) {
    // A VM that is made or deleted shows that the site is not the one that state describes.
    if (change["disruption"] != "none" || (change["kind"] == "vm" && change["action"] != "update"))
      planned.insert(change["name"].text());
  }
  if (planned != expected) return testing::AssertionFailure() << "the plan is\n" << plan.out;

  const auto before = lives_in(world);
  if (auto converged = world.converges(flags); !converged) return converged;
  auto after = lives_in(world);
  std::set<std::string> disturbed;
  for (const auto& [name, life] : before) {
    if (after[name] != life) disturbed.insert(name);
  }
  if (disturbed == expected) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << "apply restarted or replaced " << testing::PrintToString(disturbed);
}

}  // namespace slipway::test
