// The crash sweep: a command is killed before or after one of its writes, run again, and must end
// as if nothing had happened. A sample of the points is tried. SLIPWAY_SWEEP=kinds tries each that
// is not a repeat on another node, and SLIPWAY_SWEEP=all every one.

#include <fmt/core.h>

#include "base/process.hpp"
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

  /// Where it struck, and every point up to there.
  std::optional<std::string> place;
  Words points;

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
    points.push_back(where);
    if (std::ssize(points) == fatal_point_) place = where;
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
  /// Points count from 1; with 0 the command runs to its end. Returns the end state.
  Words run_killed_at(int point) {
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
      if (point == 0) points_ = killer.points;
      EXPECT_TRUE(place ? testing::AssertionSuccess() : outcome.is(0));
    }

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

  [[nodiscard]] std::vector<int> points_to_try() const {
    constexpr std::size_t sample_size = 4;
    const std::string mode = current_environment()["SLIPWAY_SWEEP"];
    std::vector<int> points;
    std::set<std::string> kinds;
    for (std::size_t i = 0; i < points_.size(); ++i) {
      // Without their numbers, two points in a row say what is being done but not to which node.
      std::string kind = points_[i] + (i > 0 ? points_[i - 1] : "");
      std::erase_if(kind, [](char c) { return std::isxdigit(c) != 0; });
      if (kinds.insert(kind).second || mode == "all") points.push_back(static_cast<int>(i) + 1);
    }
    if (!mode.empty()) return points;
    std::vector<int> sample;
    sample.reserve(sample_size);
    for (std::size_t i = 0; i < sample_size; ++i) {
      sample.push_back(points.at((2 * i + 1) * points.size() / (2 * sample_size)));
    }
    return sample;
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

  Words points_;
};

TEST_P(Crash, AtAnyPointARerunEndsTheSame) {
  const Words expected = run_killed_at(0);
  const std::vector<int> points = points_to_try();
  for (const int point : points) {
    ASSERT_EQ(run_killed_at(point), expected) << "killed at point " << point;
    if (HasFailure()) return;
  }
  fmt::print("tried {} of {} points\n", points.size(), points_.size());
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
