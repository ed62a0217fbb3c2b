// A spoiled reply gives an error: never a crash or a hang, and never the belief that a thing is
// gone.

#include <set>
#include <utility>

#include <gmock/gmock.h>
#include <gtest/gtest-spi.h>

#include "base/text.hpp"
#include "lab/run/real_services.hpp"
#include "state/cipher.hpp"
#include "tests/harness/platform/platform.hpp"
#include "tests/hostile/spoiling.hpp"

namespace slipway::test {
namespace {

constexpr const char* plain_fleet = R"(
version: 1
name: site
proxmox: {endpoint: https://pve.example.net:8006, storage: local-lvm, pool: k8s}
secrets: {doppler: {}}
unifi: {endpoint: https://unifi.example.net, apiKey: {doppler: UNIFI_KEY}}
clusters:
  a:
    network: {subnet: 10.1.0.0/24, vlan: 10, endpoint: a.example.net, unifi: [network, route, dns]}
    controlPlane: {count: 1}
    workers: {w: {count: 1}}
)";

constexpr const char* further_keys = R"(
    components:
      site: {manifests: site, secrets: {login: {word: {openbao: "apps/site#word"}}}}
s3: {minio: {endpoint: https://s3.example.net:9000}}
state: {s3: minio, bucket: state}
publish: {s3: minio, bucket: configs}
)";

const Words destroy_all = {"destroy", "--all", "--yes", "--allow-data-loss", "a"};

void use_quick_key(World& world) {
  if (!world.environment.contains("SLIPWAY_STATE_KEY")) return;
  world.environment["SLIPWAY_STATE_KEY"] = state::generate_key().reveal();
}

/// A name that was spoiled on its way in may break Proxmox's schema on its way back, which the
/// world would report.
Outcome run_without_schema_check(World& world, const Words& words) {
  testing::TestPartResultArray violations;
  const testing::ScopedFakeTestPartResultReporter reporter(&violations);
  return world.run(words);
}

/// Whatever the command makes of what it is told, it ends, and in its own words.
Outcome run_soundly(World& world, const Words& words) {
  const Duration end = world.clock().elapsed() + 3h;
  world.on_tick = [&] { world.is_stopping = world.clock().elapsed() > end; };
  Outcome outcome = run_without_schema_check(world, words);
  world.on_tick = {};
  const std::string said = outcome.out + outcome.err;
  EXPECT_FALSE(world.is_stopping) << "it would never have ended:\n" << said.substr(0, 3000);
  EXPECT_FALSE(contains(said, "internal error")) << said;
  EXPECT_FALSE(contains(said, "\x1b")) << said;
  return outcome;
}

void stop_spoiling(World& world) {
  world.on_http = {};
  world.on_rpc = {};
}

std::set<std::string> kinds_of_calls_in(World& world, const std::function<void()>& work) {
  std::set<std::string> kinds;
  world.on_http = [&](const HttpRequest& request) {
    kinds.insert(kind_of_call(request));
    return world.site().send(request);
  };
  world.on_rpc = [&](const RpcRequest& request) {
    kinds.insert(kind_of_call(request));
    return world.site().call(request);
  };
  work();
  stop_spoiling(world);
  return kinds;
}

/// Runs `check` once for each way of spoiling every reply to that kind of call.
void with_each_spoiler(World& world, const std::string& kind, const std::function<void()>& check) {
  if (kind.starts_with('/')) {
    for (const auto& spoiler : rpc_spoilers()) {
      SCOPED_TRACE(kind + " is " + spoiler.first);
      world.on_rpc = [&](const RpcRequest& request) {
        RpcResponse response = world.site().call(request);
        if (kind_of_call(request) == kind) spoiler.second(response);
        return response;
      };
      check();
    }
  } else {
    for (const auto& spoiler : http_spoilers()) {
      SCOPED_TRACE(kind + " is " + spoiler.first);
      world.on_http = [&](const HttpRequest& request) {
        HttpResponse response = world.site().send(request);
        if (kind_of_call(request) == kind) spoiler.second(response);
        return response;
      };
      check();
    }
  }
  stop_spoiling(world);
}

TEST(SpoiledReplies, NeverMakeAPlanWantAChange) {
  const std::string fleet =
      replace_all(plain_fleet, "doppler: {}",
                  "doppler: {}, openbao: {address: 'https://bao.example.net:8200', mount: kv}") +
      further_keys;
  World world(
      fleet,
      {.files = {{"site/a.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"}}});
  const lab::RealServices services(world.scenario(), world.surroundings());
  use_quick_key(world);
  ASSERT_TRUE(world.converges());
  const auto kinds = kinds_of_calls_in(world, [&] { EXPECT_TRUE(world.plans_nothing()); });
  for (const char* server : {":8006/", ":6443/", ":9000/", ":8200/", "/secrets/download",
                             "/proxy/network/", "/cosi.", "/machine."}) {
    EXPECT_THAT(kinds, testing::Contains(testing::HasSubstr(server)));
  }
  for (const std::string& kind : kinds) {
    with_each_spoiler(world, kind, [&] {
      const Outcome plan = run_soundly(world, {"plan", "--exit-code"});
      // Any bytes are a possible content for a stored object.
      const bool is_other_content = kind.ends_with(".kubeconfig") && plan.is(2, {"written over"});
      EXPECT_TRUE(plan.status <= 1 || is_other_content) << plan.out << plan.err;
    });
  }
  RecordProperty("kinds_of_calls", std::to_string(kinds.size()));
  EXPECT_TRUE(world.plans_nothing());
}

TEST(SpoiledReplies, AboutATaskDoNotKeepAnApplyWaiting) {
  World world(plain_fleet);
  use_quick_key(world);
  with_each_spoiler(world, "GET :8006/api2/json/nodes/*/tasks/*/status", [&] {
    EXPECT_TRUE(run_soundly(world, {"apply", "--yes"}).is(1));
    EXPECT_TRUE(run_soundly(world, {"status"}).status <= 1);
    world.pass(30s);
    const auto spoil = std::exchange(world.on_http, {});
    EXPECT_TRUE(world.run(destroy_all).is(0));
    world.on_http = spoil;
  });
}

/// Spoils one reply in `rarity`, as a whole or, if `in_part`, in one place.
void spoil_at_random(World& world, std::mt19937& random, unsigned rarity, bool in_part) {
  const auto any_of = [&random](const auto& spoilers) {
    return std::next(spoilers.begin(), static_cast<int>(random() % spoilers.size()))->second;
  };
  world.on_http = [=, &world, &random](const HttpRequest& request) {
    HttpResponse response = world.site().send(request);
    if (random() % rarity != 0) return response;
    in_part ? spoil_a_part(response.body, random) : any_of(http_spoilers())(response);
    return response;
  };
  world.on_rpc = [=, &world, &random](const RpcRequest& request) {
    RpcResponse response = world.site().call(request);
    if (random() % rarity != 0) return response;
    if (!in_part) any_of(rpc_spoilers())(response);
    for (std::string& message : response.messages) {
      if (in_part) spoil_a_part(message, random);
    }
    return response;
  };
}

/// SLIPWAY_SPOIL_SEEDS asks for more.
std::size_t seed_count() {
  return static_cast<std::size_t>(
      parse_int(current_environment()["SLIPWAY_SPOIL_SEEDS"]).value_or(3));
}

TEST(SpoiledReplies, DoNotKeepLaterRunsFromMakingAndRemovingEverything) {
  for (std::size_t seed = 1; seed <= seed_count() && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    std::mt19937 random(seed);
    World world(plain_fleet);
    use_quick_key(world);
    const Value before = world.proxmox().snapshot();
    const Value unifi_before = world.surroundings().unifi().snapshot();
    const std::size_t foreign = world.proxmox().vms().size();
    const auto try_spoiled = [&](const Words& words) {
      spoil_at_random(world, random, 40, false);
      for (int run = 0; run < 8 && run_soundly(world, words).status != 0;) ++run;
      stop_spoiling(world);
    };
    try_spoiled({"apply", "--yes"});
    ASSERT_TRUE(world.converges());
    EXPECT_EQ(world.proxmox().vms().size(), foreign + 2);
    try_spoiled({"status"});
    try_spoiled(destroy_all);
    EXPECT_TRUE(world.run(destroy_all).is(0));
    EXPECT_EQ(world.proxmox().snapshot(), before);
    EXPECT_EQ(world.surroundings().unifi().snapshot(), unifi_before);
  }
}

TEST(SpoiledParts, OfRepliesNeverBreakACommand) {
  for (std::size_t seed = 1; seed <= seed_count() && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    std::mt19937 random(seed);
    World world(plain_fleet);
    use_quick_key(world);
    ASSERT_TRUE(world.converges());
    spoil_at_random(world, random, 3, true);
    for (int round = 0; round < 15; ++round) {
      for (const char* command : {"plan", "status", "doctor"}) run_soundly(world, {command});
    }
    world.edit("w: {count: 1}", "w: {count: 2}");
    spoil_at_random(world, random, 10, true);
    for (const Words& words : {Words{"apply", "--yes"}, destroy_all}) {
      for (int run = 0; run < 5 && run_soundly(world, words).status != 0;) ++run;
    }
  }
}

}  // namespace
}  // namespace slipway::test
