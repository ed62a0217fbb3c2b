// The crash sweep: a command is killed before and after one of its writes, run again, and must end
// as if nothing had happened. One point in 13 is tried; SLIPWAY_SWEEP=all tries each one.

#include <cstdlib>

#include <fmt/core.h>

#include "base/text.hpp"
#include "lab/kube/objects.hpp"
#include "tests/day_two/rig.hpp"

namespace slipway::test {
namespace {

/// Counts the points at which a run could die: each change to its state, and each write outside,
/// with and without that write taking effect. From the fatal one on, nothing leaves the program,
/// and what it still writes to its state is undone.
class Killer {
 public:
  Killer(World& world, int fatal_point) : world_(world), fatal_point_(fatal_point) {
    state_ = read_state();
    world.on_http = [this](const HttpRequest& request) {
      HttpResponse response;
      const bool is_answered =
          pass(is_write(request.method, ""), request.method + " " + request.url,
               [&] { response = world_.site().send(request); });
      if (!is_answered) throw TransportError(TransportError::Cause::interrupted, "killed");
      return response;
    };
    world.on_rpc = [this](const RpcRequest& request) {
      RpcResponse response;
      const bool is_answered = pass(is_write("POST", request.method), request.host + request.method,
                                    [&] { response = world_.site().call(request); });
      return is_answered ? response : RpcResponse{RpcCode::unavailable, "killed"};
    };
  }
  Killer(const Killer&) = delete;
  Killer& operator=(const Killer&) = delete;

  ~Killer() {
    world_.on_http = {};
    world_.on_rpc = {};
    if (!place) return;
    remove_path(world_.path(".slipway"));
    for (const auto& [path, bytes] : state_) write_file(path, bytes, FileAccess::owner_only);
  }

  /// Where it struck.
  std::optional<std::string> place;

 private:
  [[nodiscard]] std::map<std::string, std::string> read_state() const {
    std::map<std::string, std::string> files;
    for (const std::string& name : list_directory(world_.path(".slipway"))) {
      const std::string path = world_.path(".slipway/" + name);
      if (name.ends_with(".state")) files[path] = read_file(path);
    }
    return files;
  }

  bool strikes(const std::string& where) {
    if (++points_ == fatal_point_) place = where;
    world_.is_stopping = place.has_value();
    return world_.is_stopping;
  }

  bool pass(bool writes, const std::string& what, const std::function<void()>& send) {
    if (place) return false;
    auto state = read_state();
    const bool has_saved = state != state_;
    state_ = std::move(state);
    if ((has_saved || writes) && strikes("before " + what)) return false;
    send();
    return !writes || !strikes("after " + what);
  }

  World& world_;
  int fatal_point_;
  int points_ = 0;
  std::map<std::string, std::string> state_;
};

struct Sweep {
  std::string name;
  Shape before;
  Shape after;
  Words command = {"apply"};
  std::function<void(Rig&)> prepare = [](Rig& /*rig*/) {};
  /// Whether etcd must keep its quorum throughout.
  bool stays_up = true;
};

/// What must be the same however the command got there: VMs with their devices, volumes and files.
Words end_state(Rig& rig) {
  Words lines;
  for (const auto& vm : rig.world.proxmox().vms()) {
    std::string line =
        fmt::format("{} running={} pending={}", vm.name, vm.is_running, vm.pending.size());
    for (const auto& [key, value] : vm.config) {
      line += " " + (is_one_of(key, {"cores", "bios"}) ? key + value : key);
    }
    if (const auto node = rig.world.site().find_node(vm.name)) line += " " + node->os.version;
    lines.push_back(line);
  }
  std::ranges::sort(lines);
  const Value site = rig.world.proxmox().snapshot();
  lines.push_back(
      fmt::format("{} volumes, {} files", site["volumes"].size(), site["files"].size()));
  return lines;
}

class Crash : public testing::TestWithParam<Sweep> {
 protected:
  /// nullopt once the command has no such point.
  static std::optional<Words> run_killed_at(int point) {
    const Sweep& sweep = GetParam();
    Rig rig(sweep.before, sweep.name != "Create");
    rig.world.proxmox().administer("POST", "/nodes/pve1/qemu",
                                   {{"vmid", "900"}, {"name", "a-w-9"}, {"scsi0", "local-lvm:1"}});
    const auto theirs = rig.vm("a-w-9").config;
    sweep.prepare(rig);
    rig.shape = sweep.after;
    rig.save();
    Words command = sweep.command;
    command.insert(command.end(), {"--yes", "--allow-data-loss", "a"});
    if (sweep.name == "Restore")
      command.insert(command.end(), {"--from", rig.world.path("a.backup")});
    std::optional<std::string> place;
    {
      const Killer killer(rig.world, point);
      const Outcome outcome = rig.world.run(command);
      place = killer.place;
      EXPECT_TRUE(place ? testing::AssertionSuccess() : outcome.is(0));
    }
    if (!place && point > 0) return std::nullopt;
    SCOPED_TRACE(fmt::format("killed at point {}, {}", point, place.value_or("")));
    // Some reruns find what the dead run began still going on, and some find it over.
    rig.world.pass(point % 3 == 0 ? 20s : 0s);
    if (place) {
      EXPECT_TRUE(rig.world.run(command).is(0));
    }
    EXPECT_EQ(rig.vm("a-w-9").config, theirs);
    if (sweep.name != "Destroy" && !HasFailure()) expect_sound(rig);
    return end_state(rig);
  }

  static void expect_sound(Rig& rig) {
    EXPECT_TRUE(rig.world.plans_nothing());
    Words ours = rig.vm_names();
    std::erase(ours, "a-w-9");
    EXPECT_EQ(rig.node_names(), ours);
    std::erase_if(ours, [](const std::string& name) { return !contains(name, "-cp-"); });
    EXPECT_EQ(rig.etcd_members(), ours);
    EXPECT_THAT(rig.cordoned_nodes(), testing::IsEmpty());
    if (GetParam().stays_up) {
      EXPECT_TRUE(rig.kept_quorum());
    } else {
      EXPECT_EQ(rig.world.site().record("a").bootstraps, 1);
      EXPECT_TRUE(rig.kube().get({"v1", "ConfigMap", "default", "note"}));
    }
  }
};

TEST_P(Crash, AtAnyPointARerunEndsTheSame) {
  const int stride = std::getenv("SLIPWAY_SWEEP") != nullptr ? 1 : 13;
  const Words expected = run_killed_at(0).value();
  int tried = 0;
  for (int point = 1 + stride / 2; !HasFailure(); point += stride, ++tried) {
    const auto reached = run_killed_at(point);
    if (!reached) break;
    EXPECT_EQ(*reached, expected) << "killed at point " << point;
  }
  EXPECT_GT(tried, 0);
  RecordProperty("points", tried);
}

void lose_control_planes(Rig& rig) {
  rig.kube().create(lab::kube::new_object("v1", "ConfigMap", "default", "note"));
  ASSERT_TRUE(rig.world.run({"backup", "a", "-o", rig.world.path("a.backup")}).is(0));
  for (const char* name : {"a-cp-1", "a-cp-2"}) rig.world.fault({"destroy", name});
  remove_path(rig.world.path(".slipway"));
}

std::vector<Sweep> sweeps() {
  const Shape usual{.workers = "w: {count: 1, disks: {x: {size: 5Gi}}}"};
  const Shape lone{.control_plane = "count: 1", .workers = ""};
  Shape upgraded = usual;
  upgraded.cluster = "talos: {version: v1.13.9}, kubernetes: v1.35.2";
  const Shape changed{
      .control_plane = "count: 3, cores: 3, talos: {patches: [{machine: {env: {A: b}}}]}",
      .workers = "w: {count: 1, disks: {y: {size: 5Gi}}}"};
  return {{"Create", usual, usual},
          {"ScaleDown", usual, lone},
          {"Roll", usual, changed},
          {"Upgrade", usual, upgraded},
          {"Replace", usual, usual, {"replace", "a-cp-2"}},
          {"ReplaceTheOnlyControlPlane", lone, lone, {"replace", "a-cp-1"}},
          {"Restore", usual, usual, {"restore", "a"}, lose_control_planes, false},
          {"Destroy", usual, usual, {"destroy", "--all"}}};
}

INSTANTIATE_TEST_SUITE_P(Talos, Crash, testing::ValuesIn(sweeps()),
                         [](const auto& entry) { return entry.param.name; });

}  // namespace
}  // namespace slipway::test
