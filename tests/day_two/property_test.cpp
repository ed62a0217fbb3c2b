// Random edits and random outside changes, with promises 1, 3, 4, 6 and 7 checked after each apply.
// SLIPWAY_SEED=N starts the seeds at N.

#include <cstdlib>
#include <random>

#include <fmt/core.h>

#include "base/text.hpp"
#include "tests/day_two/rig.hpp"

namespace slipway::test {
namespace {

struct Pool {
  int count = 1;
  int cores = 2;
  int disk = 32;
  bool is_uefi = false;
  int label = 0;
  std::set<std::string> disks = {};

  [[nodiscard]] std::string keys() const {
    Words entries;
    for (const std::string& name : disks) entries.push_back(name + ": {size: 5Gi}");
    return fmt::format(
        "count: {}, cores: {}, disk: {}Gi, firmware: {}, labels: {{n: v{}}}, disks: {{{}}}", count,
        cores, disk, is_uefi ? "uefi" : "bios", label, join(entries, ", "));
  }
};

class Game {
 public:
  explicit Game(unsigned seed) : random_(seed), rig_(shape()) {}

  void play(int rounds) {
    for (int round = 0; round < rounds && !testing::Test::HasFailure(); ++round) {
      rig_.world.site().clear_outages();
      for (int edits = pick(3); edits > 0; --edits) edit();
      rig_.shape = shape();
      meddle();
      SCOPED_TRACE(
          fmt::format("round {}, after: {}\n{}", round, join(story_, "; "), rig_.shape.text()));
      check_apply();
    }
  }

 private:
  int pick(int count) { return static_cast<int>(random_() % static_cast<unsigned>(count)); }

  [[nodiscard]] Shape shape() const {
    return {.control_plane = control_plane_.keys(),
            .workers = "w: {" + workers_.keys() + "}",
            .cluster = fmt::format("kubernetes: v1.34.{}, talos: {{version: v1.12.{}}}",
                                   kubernetes_, talos_)};
  }

  void edit() {
    const bool is_control_plane = pick(2) == 0;
    Pool& pool = is_control_plane ? control_plane_ : workers_;
    const std::string disk = pick(2) == 0 ? "x" : "y";
    const std::vector<std::function<void()>> edits = {
        [&] { pool.count = is_control_plane ? 1 + 2 * pick(3) : pick(4); },
        [&] { pool.cores = 2 + pick(3); },
        [&] { pool.disk += 1; },
        [&] { pool.is_uefi = !pool.is_uefi; },
        [&] { pool.label = pick(9); },
        [&] { (void)(pool.disks.erase(disk) > 0 || pool.disks.insert(disk).second); },
        [&] { kubernetes_ += 1; },
        [&] { talos_ = talos_ == 6 ? 11 : 6; }};
    edits.at(pick(static_cast<int>(edits.size())))();
  }

  /// At most one control plane is hit, and never the only one, so quorum is slipway's to lose.
  void meddle() {
    Words targets = rig_.vm_names();
    if (!is_one_of("a-cp-3", targets)) std::erase(targets, "a-cp-1");
    std::erase_if(targets, [&](const std::string& name) { return their_disks_.contains(name); });
    if (targets.empty()) return;
    const std::string name = targets.at(pick(static_cast<int>(targets.size())));
    const auto vm = rig_.vm(name);
    const auto fault = [&](const Words& words) {
      story_.push_back(join(words, " "));
      rig_.world.fault(words);
    };
    const std::vector<std::function<void()>> moves = {
        [] {},
        [&] { fault({"stop", name}); },
        [&] { fault({"destroy", name}); },
        [&] { fault({"relocate", name, vm.host == "pve2" ? "pve3" : "pve2"}); },
        [&] { fault({"set", name, "cores", "7"}); },
        [&] {
          fault({"set", name, "vga", "std"});
          their_options_.insert(vm.config.at("smbios1"));
        },
        [&] {
          rig_.administer(name, "POST", "/config", {{"scsi9", "local-lvm:1"}});
          their_disks_[name] = rig_.vm(name).config.at("scsi9");
          story_.push_back("a disk on " + name);
        },
        [&] {
          fault({"destroy", name});
          rig_.world.proxmox().administer("POST", "/nodes/pve1/qemu",
                                          {{"vmid", std::to_string(vm.vmid)}, {"name", "theirs"}});
          their_vms_[vm.vmid] = rig_.world.proxmox().find_vm(vm.vmid)->config;
        },
        [&] {
          if (vm.host != "pve1") fault({"host-down", down_host_ = vm.host});
        }};
    moves.at(pick(static_cast<int>(moves.size())))();
    rig_.world.pass(pick(2) == 0 ? 2s : 60s);
  }

  /// Each data disk, by its machine and its slot.
  std::set<std::string> data_disks() {
    std::set<std::string> disks;
    for (const auto& vm : rig_.world.proxmox().vms()) {
      for (const auto& [key, value] : vm.config) {
        if (key.starts_with("scsi") && contains(value, "size=5G"))
          disks.insert(vm.config.at("smbios1") + key);
      }
    }
    return disks;
  }

  void check_apply() {
    const std::set<std::string> disks = data_disks();
    if (!down_host_.empty()) check_unknown_is_not_absent();
    Outcome outcome = rig_.apply();
    if (outcome.status == 1 &&
        contains(outcome.err, "would also delete what slipway did not make")) {
      expect_theirs_untouched();
      for (const auto& [name, disk] : std::exchange(their_disks_, {})) {
        rig_.administer(name, "POST", "/config", {{"delete", "scsi9"}, {"force", "1"}});
      }
      outcome = rig_.apply();
    }
    EXPECT_TRUE(std::ranges::includes(data_disks(), disks))
        << "promise 7: lost without being named";
    if (outcome.status == 2) outcome = rig_.apply(losing_data);
    ASSERT_TRUE(outcome.is(0));
    EXPECT_TRUE(rig_.world.plans_nothing()) << "promise 1";
    EXPECT_EQ(std::ssize(rig_.vm_names()), control_plane_.count + workers_.count);
    EXPECT_EQ(rig_.node_names(), rig_.vm_names());
    EXPECT_EQ(std::ssize(rig_.etcd_members()), control_plane_.count);
    EXPECT_THAT(rig_.cordoned_nodes(), testing::IsEmpty());
    expect_theirs_untouched();
    // The only member cannot restart without it.
    EXPECT_TRUE(control_plane_.count == 1
                    ? testing::AssertionResult(rig_.world.site().record("a").bootstraps == 1)
                    : rig_.kept_quorum())
        << "promise 6";
  }

  void check_unknown_is_not_absent() {
    std::map<std::string, std::string> unseen;
    for (const auto& vm : rig_.world.proxmox().vms()) {
      if (vm.host == down_host_) unseen[vm.name] = vm.config.at("smbios1");
    }
    const bool had_quorum = !rig_.world.site().record("a").has_lost_quorum;
    EXPECT_NE(rig_.apply().status, 0);
    for (const auto& [name, machine] : unseen) {
      EXPECT_EQ(std::ranges::count(rig_.vm_names(), name), 1) << "promise 4: " << name;
      EXPECT_EQ(rig_.vm(name).config.at("smbios1"), machine) << "promise 4: " << name;
    }
    EXPECT_TRUE(!had_quorum || control_plane_.count == 1 || rig_.kept_quorum(2)) << "promise 6";
    rig_.world.fault({"host-down", std::exchange(down_host_, ""), "off"});
    rig_.world.pass(30s);
    rig_.world.site().clear_outages();
  }

  void expect_theirs_untouched() {
    for (const auto& [vmid, config] : their_vms_) {
      EXPECT_EQ(rig_.world.proxmox().find_vm(vmid).value().config, config) << "promise 3";
    }
    for (const auto& [name, disk] : their_disks_) {
      EXPECT_EQ(rig_.vm(name).config["scsi9"], disk) << "promise 3";
    }
    for (auto vm : rig_.world.proxmox().vms()) {
      if (!their_options_.contains(vm.config["smbios1"])) continue;
      EXPECT_TRUE(vm.config["vga"] == "std" || vm.pending["vga"] == "std") << "promise 3";
    }
  }

  std::mt19937 random_;
  Pool control_plane_{.count = 3};
  Pool workers_{.count = 2, .disks = {"x"}};
  int kubernetes_ = 0;
  int talos_ = 6;
  Rig rig_;
  Words story_;
  std::string down_host_;
  std::map<int, std::map<std::string, std::string>> their_vms_;
  std::map<std::string, std::string> their_disks_;
  std::set<std::string> their_options_;
};

class Promises : public testing::TestWithParam<unsigned> {};

TEST_P(Promises, HoldThroughRandomEditsAndMeddling) {
  const char* first = std::getenv("SLIPWAY_SEED");
  const unsigned seed =
      GetParam() + static_cast<unsigned>(parse_int(first != nullptr ? first : "").value_or(0));
  SCOPED_TRACE("seed " + std::to_string(seed));
  Game(seed).play(8);
}

INSTANTIATE_TEST_SUITE_P(Seeds, Promises, testing::Range(0U, 2U));

}  // namespace
}  // namespace slipway::test
