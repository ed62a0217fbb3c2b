#include <random>

#include "base/text.hpp"
#include "tests/autoscaler/rig.hpp"

namespace slipway::test {
namespace {

using testing::HasSubstr;

constexpr int out_of_resources = 1;
constexpr int other_error = 99;

/// The failure leaves no VM even before it is deleted, and the pool works afterwards.
void expect_clean_failure(Rig& rig, const Value& before) {
  EXPECT_TRUE(rig.until([&] { return rig.world.proxmox().snapshot() == before; }));
  EXPECT_EQ(rig.client.target_size("burst"), 1);
  rig.delete_all();
  EXPECT_TRUE(rig.settles_at(0));
  rig.world.fault({"clear"});
}

TEST(Failures, AreReportedAndLeaveNoVm) {
  Rig rig;
  const Value before = rig.world.proxmox().snapshot();
  for (const char* task : {"qmcreate", "qmstart"}) {
    rig.world.fault({"task-fails", task, "always"});
    rig.client.increase("burst", 1);
    const auto failed = rig.await_failure();
    EXPECT_EQ(failed.error_code, "CreateFailed") << task;
    EXPECT_EQ(failed.error_class, other_error);
    expect_clean_failure(rig, before);
  }

  rig.world.fault({"never-boots", "*"});
  rig.client.increase("burst", 1);
  const auto failed = rig.await_failure(12min);
  EXPECT_EQ(failed.error_code, "NeverJoined");
  EXPECT_THAT(failed.error_message, HasSubstr("did not join within 10m"));
  expect_clean_failure(rig, before);
  EXPECT_THAT(
      rig.replicas.front().provider().page("/metrics").body,
      HasSubstr("slipway_autoscaler_failures_total{pool=\"burst\",code=\"CreateFailed\"} 2\n"));

  // Passing trouble is no failure.
  rig.world.fault({"lose-reply", "POST", "/nodes/*/qemu"});
  rig.world.fault({"storage-lock", "local-lvm"});
  rig.world.fault({"steal-vmid"});
  EXPECT_TRUE(rig.grows_to(3));
}

TEST(Placement, CountsPlannedAndRunningMemoryAndPassesOverAHostThatIsDown) {
  const auto small_hosts = [](lab::Scenario& scenario) {
    for (auto& host : scenario.site.proxmox.hosts) host.memory = 22 * gib;
  };
  Rig rig(scaled_fleet("autoscale: {max: 8}, memory: 8Gi"), {.adjust = small_hosts});
  rig.world.fault({"host-down", "pve3"});
  rig.world.pass(30s);
  EXPECT_TRUE(rig.world.plans_nothing());
  rig.world.fault({"sampler-stalled"});
  for (int i = 0; i < 5; ++i) {
    rig.client.increase("burst", 1);
    rig.world.pass(2s);
  }
  const auto failed = rig.await_failure();
  EXPECT_EQ(failed.error_code, "NoCapacity");
  EXPECT_EQ(failed.error_class, out_of_resources);
  EXPECT_THAT(failed.error_message, HasSubstr("pve3 is offline"));
  rig.client.delete_nodes("burst", {failed.as_node()});
  ASSERT_TRUE(rig.settles_at(4));

  rig.world.fault({"clear"});
  rig.world.fault({"host-down", "pve3", "off"});
  rig.world.pass(30s);
  EXPECT_TRUE(rig.grows_to(6));
}

TEST(Shortage, OfAddressesOrVmidsIsReportedAndOthersGuestsAreLeftAlone) {
  Rig rig(scaled_fleet("autoscale: {max: 2}", "", "vmids: 500-509"));
  rig.world.proxmox().administer("POST", "/nodes/pve1/qemu", {{"vmid", "509"}, {"name", "theirs"}});
  rig.client.increase("burst", 2);
  auto failed = rig.await_failure();
  EXPECT_EQ(failed.error_code, "NoVmid");
  EXPECT_EQ(failed.error_class, out_of_resources);
  rig.client.delete_nodes("burst", {failed.as_node()});
  ASSERT_TRUE(rig.settles_at(1));
  rig.world.pass(15s);
  ASSERT_TRUE(rig.world.converges()) << "apply sets another VMID aside";
  rig.world.pass(5s);
  ASSERT_TRUE(rig.grows_to(2));

  // A VM that may not be deleted keeps its address.
  const auto kept = rig.vms().front();
  rig.world.fault({"set", kept.name, "protection", "1"});
  rig.client.delete_nodes("burst", {{kept.name, ""}});
  rig.world.edit("vmids: 500-509", "");
  ASSERT_TRUE(rig.world.converges());
  rig.world.pass(5s);
  rig.client.increase("burst", 1);
  failed = rig.await_failure();
  EXPECT_EQ(failed.error_code, "NoAddress");
  EXPECT_TRUE(rig.world.proxmox().find_vm(kept.vmid).value().is_running);
  EXPECT_THAT(rig.replicas.front().log, HasSubstr("someone has protected " + kept.name));
  EXPECT_EQ(rig.world.proxmox().find_vm(509).value().name, "theirs");
}

/// As cluster-autoscaler does, it looks at the target again after a call that failed.
void resize_through_restarts(Rig& rig, int size) {
  const auto restart = [&] {
    if (!rig.replicas.back().is_dead) return;
    rig.start_replica();
    rig.replicas.pop_front();
  };
  ASSERT_TRUE(rig.until([&] {
    restart();
    bool is_there = false;
    code_of([&] {
      const int target = rig.client.target_size("burst");
      if (target < size) rig.client.increase("burst", size - target);
      if (target > size) rig.delete_all();
      const auto instances = rig.client.instances("burst");
      is_there =
          std::ssize(instances) == size && std::ranges::all_of(instances, [](const auto& one) {
            return one.state == lab::scaler::Instance::running;
          });
    });
    return is_there;
  }));
  restart();
  ASSERT_TRUE(rig.settles_at(static_cast<std::size_t>(size)));
}

class KilledAtEachWrite : public testing::TestWithParam<const char*> {};

TEST_P(KilledAtEachWrite, ItEndsWithExactlyTheRightVms) {
  const std::string kind = GetParam();
  Rig rig(kind == "k3s" ? scaled_k3s_fleet("autoscale: {max: 1}")
                        : scaled_fleet("autoscale: {max: 1}", "talos: {delivery: " + kind + "}"));
  const Value before = rig.world.proxmox().snapshot();
  int write = 1;
  for (bool was_killed = true; was_killed; ++write) {
    for (const bool takes_effect : {false, true}) {
      SCOPED_TRACE(testing::Message()
                   << "write " << write << (takes_effect ? " took effect" : " did not"));
      rig.replicas.back().writes_left = write;
      rig.replicas.back().last_write_takes_effect = takes_effect;
      rig.world.site().clear_calls();
      ASSERT_NO_FATAL_FAILURE(resize_through_restarts(rig, 1));
      ASSERT_NO_FATAL_FAILURE(resize_through_restarts(rig, 0));
      ASSERT_EQ(rig.world.proxmox().snapshot(), before);
      was_killed = !rig.replicas.back().writes_left;
    }
  }
  EXPECT_GT(write, 15);
}

INSTANTIATE_TEST_SUITE_P(Provider, KilledAtEachWrite, testing::Values("api", "iso", "k3s"),
                         [](const auto& test) { return test.param; });

TEST(TwoReplicas, NeverBothAct) {
  Rig rig;
  Replica& first = rig.replicas.front();
  Replica& second = rig.start_replica();
  ASSERT_TRUE(rig.grows_to(1));
  rig.world.pass(1min);
  EXPECT_EQ(second.proxmox_writes, 0);
  EXPECT_EQ(second.provider().page("/readyz").status, 503);
  EXPECT_EQ(second.provider().page("/healthz").status, 200);

  // The first sleeps through its lease with work in hand.
  rig.client.increase("burst", 2);
  rig.world.pass(1s);
  first.is_frozen = true;
  const int writes = first.proxmox_writes;
  ASSERT_TRUE(rig.settles_at(3));
  first.is_frozen = false;
  const lab::scaler::Client stale([&](const RpcRequest& request) { return first.answer(request); });
  EXPECT_EQ(code_of([&] { stale.increase("burst", 1); }), RpcCode::unavailable);
  rig.world.pass(1min);
  EXPECT_EQ(first.proxmox_writes, writes);

  // One that still believes in its lease is stopped by the record alone.
  rig.delete_all();
  const int second_writes = second.proxmox_writes;
  rig.api().patch({"coordination.k8s.io/v1", "Lease", "kube-system", "slipway-autoscaler"},
                  Value::map({{"spec", Value::map({{"holderIdentity", nullptr}})}}));
  first.provider().keep();
  ASSERT_EQ(second.provider().page("/readyz").status, 200);
  while (second.provider().work()) continue;
  EXPECT_EQ(second.proxmox_writes, second_writes);
  ASSERT_TRUE(rig.settles_at(0));

  first.provider().resign();
  first.is_dead = true;
  EXPECT_TRUE(rig.until([&] { return second.provider().page("/readyz").ok(); }, 4s));
}

TEST(Record, IsMendedWhenItIsLostOrOthersDeleteAVm) {
  Rig rig;
  ASSERT_TRUE(rig.grows_to(3));
  const Words names = rig.vm_names();
  rig.world.fault({"destroy", names[0]});
  ASSERT_TRUE(rig.settles_at(2));

  rig.api().remove({"v1", "ConfigMap", "kube-system", "slipway-autoscaler"});
  ASSERT_TRUE(rig.until([&] { return !rig.replicas.front().provider().page("/readyz").ok(); }));
  EXPECT_THAT(rig.replicas.front().provider().page("/readyz").body, HasSubstr("does not exist"));
  rig.replicas.front().is_frozen = true;
  ASSERT_TRUE(rig.world.converges());
  rig.replicas.front().is_frozen = false;
  ASSERT_TRUE(rig.settles_at(2));
  EXPECT_THAT(rig.vm_names(), testing::ElementsAre(names[1], names[2]));
  ASSERT_TRUE(rig.grows_to(4)) << "their addresses are not given out again";
  rig.delete_all();
  EXPECT_TRUE(rig.settles_at(0));
}

TEST(Record, KeepsAJoinedNodeShortAndStillKnowsWhichDisksAndAddressesAreItsOwn) {
  Rig rig(
      scaled_fleet("autoscale: {max: 2}, disks: {scratch: {size: 8Gi}}, "
                   "nics: {back: {bridge: vmbr0, vlan: 7, subnet: 10.8.0.0/24}}"));
  ASSERT_TRUE(rig.grows_to(1));
  const auto first = rig.vms().at(0);
  const Value record =
      rig.api().get({"v1", "ConfigMap", "kube-system", "slipway-autoscaler"}).value();
  EXPECT_LT(record["data"]["node." + first.name].text().size(), 300U);
  EXPECT_FALSE(record["metadata"].contains("managedFields"));

  rig.replicas.back().is_dead = true;
  rig.start_replica();
  ASSERT_TRUE(rig.settles_at(1));
  ASSERT_TRUE(rig.grows_to(2));
  EXPECT_NE(rig.vms().at(0).config.at("net1"), rig.vms().at(1).config.at("net1"));
  EXPECT_TRUE(rig.world.plans_nothing());
  rig.world.fault({"set", first.name, "scsi5", "local-lvm:4"});
  rig.delete_all();
  ASSERT_TRUE(rig.until([&] { return rig.vms().size() == 1; }));
  rig.world.pass(1min);
  EXPECT_THAT(rig.vm_names(), testing::ElementsAre(first.name));
  EXPECT_THAT(rig.replicas.back().log, HasSubstr("what slipway did not make: scsi5"));
}

TEST(AnyCallsAndFaults, KeepTheLimitsAndEndConsistent) {
  const unsigned seed = std::random_device()();
  SCOPED_TRACE(testing::Message() << "seed " << seed);
  std::mt19937 random(seed);
  Rig rig;
  const Value before = rig.world.proxmox().snapshot();
  const std::vector<Words> faults = {{"lose-reply", "*", "*"},
                                     {"refuse", "*", "*", "503"},
                                     {"task-fails", "*"},
                                     {"task-slow", "*", "5"},
                                     {"storage-lock", "local-lvm"}};
  for (int round = 0; round < 80; ++round) {
    code_of([&] {
      const auto instances = rig.client.instances("burst");
      const auto choice = random() % 6;
      if (choice <= 1) rig.client.increase("burst", 1 + static_cast<int>(random() % 3));
      if (choice == 2) rig.client.decrease_target("burst", -1);
      if (choice == 3 && !instances.empty())
        rig.client.delete_nodes("burst", {instances[random() % instances.size()].as_node()});
      if (choice == 4) rig.world.fault(faults[random() % faults.size()]);
      if (choice == 5 && random() % 3 == 0) {
        rig.replicas.back().is_dead = true;
        rig.start_replica();
      }
    });
    rig.world.pass(1s * (random() % 4));
    ASSERT_LE(rig.vms().size(), 4) << "each has an address of its own";
  }
  rig.world.fault({"clear"});
  ASSERT_TRUE(rig.until([&] { return code_of([&] { rig.delete_all(); }) == RpcCode::ok; }));
  ASSERT_TRUE(rig.settles_at(0));
  EXPECT_EQ(rig.world.proxmox().snapshot(), before);
}

}  // namespace
}  // namespace slipway::test
