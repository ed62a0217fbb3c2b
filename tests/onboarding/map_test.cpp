#include <fmt/core.h>
#include <gmock/gmock.h>

#include "base/text.hpp"
#include "tests/harness/world.hpp"

namespace slipway::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

std::size_t occurrences(const std::string& text, const std::string& part) {
  return (text.size() - replace_all(text, part, "").size()) / part.size();
}

TEST(Map, DrawsEveryExampleFromTheFileAloneAndLoadsNothing) {
  for (const char* name :
       {"quickstart", "hub-and-spokes", "ha-platform", "flux-ceph", "k3s-rancher", "cluster-api"}) {
    World world(example_fleet(name));
    const Outcome drawn = world.run({"map", "--offline"});
    ASSERT_TRUE(drawn.is(0, {"From the fleet file alone"})) << name;
    EXPECT_THAT(world.site().calls(), IsEmpty());
    for (const char* outside : {"<script", "src=", "href=", "url(", "@import"})
      EXPECT_THAT(drawn.out, Not(HasSubstr(outside)));
    EXPECT_EQ(occurrences(drawn.out, "<div"), occurrences(drawn.out, "</div>"));
    const Value fleet = world.run({"validate", "--json"}).json();
    for (const Value::Entry& cluster : fleet["clusters"].entries()) {
      EXPECT_THAT(drawn.out, HasSubstr(">" + cluster.key + "-cp-1<"));
      EXPECT_THAT(drawn.out, HasSubstr("<h3>" + cluster.value["network"]["subnet"].text() + "<"));
    }
  }
}

TEST(Map, ShowsSpokesSubnetsAndTheOrderOfComponents) {
  World world(example_fleet("hub-and-spokes"));
  const std::string page = world.run({"map", "--offline"}).out;
  EXPECT_EQ(occurrences(page, "spoke of hub"), 2U);
  EXPECT_THAT(page, HasSubstr("0 to 4 burst"));
  EXPECT_THAT(page, HasSubstr("On pve0 or pve1, as apply chooses"));
  EXPECT_THAT(
      page,
      HasSubstr("left:50.00%;width:49.61%\" title=\"load balancers: 10.77.11.128-10.77.11.254"));
  const std::string order = page.substr(page.find("in the order they start"));
  EXPECT_LT(order.find(">proxmox-ccm<"), order.find(">argocd<"));
  EXPECT_LT(order.find(">argocd<"), order.find(">metallb<"));
  EXPECT_LT(order.find(">metallb<"), order.find(">prometheus<"));
  EXPECT_THAT(world.run({"map", "--offline", "-c", "prod"}).out, Not(HasSubstr("10.77.12.")));
}

TEST(Map, MarksLiveStateAndDoesWithoutIt) {
  World world(example_fleet("quickstart"), {.adjust = [](lab::Scenario& scenario) {
                scenario.site.proxmox.guests.push_back(
                    {.vmid = 900,
                     .name = "home-theatre",
                     .host = "pve1",
                     .kind = lab::proxmox::GuestSetup::Kind::running_vm});
              }});
  ASSERT_TRUE(world.converges());
  world.edit("count: 3, cores", "count: 4, cores");
  world.fault({"stop", "home-general-1"});
  world.pass(30s);
  world.site().clear_calls();
  ASSERT_TRUE(world.run({"map", "-o", world.path("map.html")}).is(0));
  const std::string page = read_file(world.path("map.html"));
  EXPECT_THAT(world.proxmox_writes(), IsEmpty());
  EXPECT_THAT(page, HasSubstr("Live at"));
  EXPECT_THAT(page, HasSubstr(fmt::format("home-cp-1, 4 GiB, VM {}, 192.168.1.41",
                                          world.proxmox().find_vm("home-cp-1")->vmid)));
  EXPECT_EQ(occurrences(page, "chip stopped"), 1U);
  EXPECT_THAT(page, HasSubstr("home-general-4, 8 GiB, not made yet"));
  EXPECT_THAT(page, HasSubstr("1 other guest"));

  world.environment["SLIPWAY_STATE_KEY"] = "not the key";
  EXPECT_TRUE(world.run({"map"}).is(0, {"has no node addresses", "Live at"}));
  world.fault({"host-down", "pve1"});
  EXPECT_TRUE(world.run({"map"}).is(0, {"shows the file alone", "From the fleet file alone"}));
}

TEST(Map, KeepsTextFromProxmoxText) {
  World world(example_fleet("quickstart"));
  world.on_http = [&](const HttpRequest& request) {
    HttpResponse response = world.site().send(request);
    response.body = replace_all(response.body, "\"pve2\"", R"("<b onclick=\"x\">&")");
    return response;
  };
  const Outcome drawn = world.run({"map"});
  EXPECT_TRUE(drawn.is(0, {"&#60;b onclick=&#34;x&#34;&#62;&#38;"}));
  EXPECT_THAT(drawn.out, Not(HasSubstr("<b ")));
}

TEST(Map, DrawsFiveHundredNodesAsDots) {
  std::string fleet =
      "version: 1\nname: big\nproxmox: {storage: local-lvm}\nvlanSubnets: 10.77.0.0/16\n"
      "defaults: {controlPlane: {count: 3}, workers: {general: {count: 47}}}\nclusters:\n";
  for (int vlan = 1; vlan <= 10; ++vlan)
    fleet += fmt::format("  c{0}: {{network: {{vlan: {0}}}}}\n", vlan);
  World world(fleet);
  const std::string page = world.run({"map", "--offline"}).out;
  EXPECT_EQ(occurrences(page, "<span class=\"dot"), 500U);
  EXPECT_LT(page.size(), 100'000U);
}

}  // namespace
}  // namespace slipway::test
