// `validate` against the simulator's tables, which are themselves checked against Proxmox's schema.

#include "fleet/load/proxmox_options.hpp"
#include "lab/proxmox/rules.hpp"
#include "tests/vms/site.hpp"

namespace slipway::test {
namespace {

const Words sample_values = split(
    "0|1|2|64|200|50001|300000|-1|1.5|on|8G|a|ab|a b|a;b|a:b|l26|de|now|2026-01-02|socket|q35|pc-9|"
    "pc-q35-9.2+pve1,viommu=intel|q35,viommu=amd|std|type=qxl,memory=32|std,memory=2|std,std|"
    "network,disk|network,gpu|order=1,up=2|order=x|i6300esb,action=reset|action=explode|"
    "device=AC97|driver=none|/dev/urandom,period=5|source=/dev/null|cpus=0-1;4,memory=512|"
    "memory=512|mapping=key,usb3=1|mapping=1|spice|media,cache=never|media,cache=some|native|none|"
    "ignore|stop|enospc|raw|qcow2",
    '|');

bool lab_takes(const std::string& key, const std::string& value) {
  return lab::proxmox::check_settings(lab::proxmox::config_rules(9), {{key, value}}).empty();
}

TEST(Options, ValidateTakesAVmOptionsValueExactlyIfProxmoxDoes) {
  int passed_keys = 0;
  for (const auto& entry : lab::proxmox::config_rules(9)) {
    const std::string& key = entry.first;
    const auto is_taken = [&](const std::string& value) {
      return !fleet::refuse_vm_option(key, value);
    };
    const bool is_later_slot = key != lab::proxmox::key_family(key) && !key.ends_with('0');
    if (is_later_slot || std::ranges::none_of(sample_values, is_taken)) continue;
    ++passed_keys;
    for (const std::string& value : sample_values) {
      // Proxmox's schema takes these, but they are root's, or no VM starts with them.
      const bool is_absurd =
          value.starts_with('-') || (key == "serial0" && value != "socket") ||
          (value.size() > 4 && parse_int(value) && is_one_of(key, {"sockets", "vcpus"}));
      if (is_absurd) continue;
      EXPECT_EQ(is_taken(value), lab_takes(key, value)) << key << ": " << value;
    }
  }
  EXPECT_GE(passed_keys, 34);
}

TEST(Options, ValidateTakesADiskOptionsValueExactlyIfProxmoxDoes) {
  int passed_keys = 0;
  for (const auto& entry : *lab::proxmox::property_format("scsi", 9)) {
    const std::string& key = entry.first;
    if (fleet::refuse_disk_option(key, "?").value().problem == "is managed by slipway") continue;
    ++passed_keys;
    for (const std::string& value : sample_values) {
      if (contains(value, ",") || value.starts_with('-')) continue;
      EXPECT_EQ(!fleet::refuse_disk_option(key, value),
                lab_takes("scsi0", fmt::format("s1:1,{}={}", key, value)))
          << key << ": " << value;
    }
  }
  EXPECT_GE(passed_keys, 40);
}

TEST(Options, WhatCannotBeSetOrCannotBootIsRefusedOffline) {
  const auto disk = [](const std::string& options) {
    return "disks: {d: {size: 1Gi, options: {" + options + "}}}";
  };
  const std::pair<std::string, std::string> cases[] = {
      {"vm: {arch: x86_64}", "only by root@pam"},
      {"vm: {amd-sev: std}", "only by root@pam"},
      {"vm: {spice_enhancements: foldersharing=1}", "only by root@pam"},
      {"vm: {usb14: spice}", "usb0 to usb13"},
      {"vm: {balloon: 2Gi}", "a number of MiB"},
      {"vm: {balloon: 8192}", "more than memory"},
      {"vm: {vcpus: 3}", "more than cores"},
      {"vm: {freeze: true}", "from booting"},
      {"vm: {machine: virt}", "q35"},
      {"vm: {machine: 'pc,viommu=intel'}", "needs q35"},
      {"vm: {hotplug: memory}", "needs numa"},
      {"memory: 4200Mi, vm: {hotplug: memory, numa: true}", "steps of 512Mi"},
      {"vm: {numa: true, numa0: 'cpus=0-1,memory=1024'}", "4096 MiB in all"},
      {"vm: {numa: true, numa0: 'cpus=0-1,memory=4096,hostnodes=0'}", "needs policy"},
      {"cpu: host, vm: {kvm: false}", "cpu: host needs it"},
      {"cpu: kvm64", "Talos cannot boot on kvm64"},
      {"memory: 768Mi", "too small for a Talos worker"},
      {"disk: 6Gi", "too small for Talos"},
      {disk("aio: native, cache: writeback"), "bypasses the cache"},
      {disk("ro: true"), "formatted"},
      {disk("mbps_max: 10"), "needs mbps"},
      {disk("iops: 5, iops_max_length: 10"), "needs iops_max"},
      {disk("mbps: 5, bps: 10"), "says the same"},
      {disk("iops: 5, iops_rd: 10"), "both ways"},
  };
  World world(small_fleet());
  for (const auto& [keys, said] : cases) {
    world.rewrite(small_fleet({.worker = keys}));
    EXPECT_TRUE(world.run({"validate"}).is(3, {said, "fleet.yaml:5:"})) << keys;
  }
  world.rewrite(replace_all(small_fleet(), "controlPlane: {", "controlPlane: {memory: 1Gi, "));
  EXPECT_TRUE(world.run({"validate"}).is(3, {"too small for a Talos control plane"}));
  world.rewrite(small_fleet({.proxmox = "pool: a/b/c/d"}));
  EXPECT_TRUE(world.run({"validate"}).is(3, {"three levels"}));

  for (const std::string& keys :
       {std::string("memory: 18Gi, vm: {hotplug: 'memory,cpu', numa: true, sockets: 2, vcpus: 3}"),
        std::string("memory: 1Gi, disk: 7Gi"),
        disk("bps_rd: 9, mbps_rd_max: 20, bps_rd_length: 3")}) {
    world.rewrite(small_fleet({.worker = keys}));
    EXPECT_TRUE(world.run({"validate"}).is(0)) << keys;
  }
  world.rewrite(small_fleet(
      {.cluster = "distribution: k3s, template: 9000", .worker = "cpu: kvm64, memory: 512Mi"}));
  EXPECT_TRUE(world.run({"validate"}).is(0));
}

}  // namespace
}  // namespace slipway::test
