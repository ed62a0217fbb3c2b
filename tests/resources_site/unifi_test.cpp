#include <random>

#include <gmock/gmock.h>

#include "base/json.hpp"
#include "base/text.hpp"
#include "site/unifi_route.hpp"
#include "tests/resources_site/rig.hpp"

namespace slipway::site {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

constexpr const char* one_cluster = R"(
clusters:
  a:
    network: {vlan: 10, unifi: [network, route, dns], endpoint: k8s.example.net}
    controlPlane: {count: 1}
)";

constexpr const char* two_exposed = R"(
defaults:
  controlPlane: {count: 1}
  components:
    metallb: {}
    prometheus:
      values: {server: {persistentVolume: {enabled: false}}, alertmanager: {enabled: false}}
      expose: {loadBalancer: auto, dns: "{cluster}.example.net", srv: _prometheus._tcp.lan.example.net}
clusters:
  a: {network: {vlan: 10}}
  b: {network: {vlan: 11}}
)";

struct Unifi : testing::Test, Rig {
  [[nodiscard]] Value last(const std::string& collection) const {
    return unifi.snapshot()[collection].items().back();
  }
  /// As the site's owner would.
  void edit(const std::string& path, const Value& object, const std::string& method = "PUT") {
    const HttpResponse response = unifi.handle(
        {.method = method,
         .url = "https://unifi.test/proxy/network/" + path + "/" + object["_id"].text(),
         .headers = {{"X-API-Key", "lab-unifi-key"}, {"Content-Type", "application/json"}},
         .body = to_json(object)});
    ASSERT_TRUE(response.ok()) << response.body;
  }
  void add_vlan(int vlan, const std::string& gateway, const std::string& dhcp = "") {
    Value network = Value::map({{"name", "Theirs"},
                                {"purpose", "corporate"},
                                {"vlan_enabled", true},
                                {"vlan", vlan},
                                {"ip_subnet", gateway}});
    if (!dhcp.empty()) {
      network.set("dhcpd_enabled", true).set("dhcpd_start", split(dhcp, '-')[0]);
      network.set("dhcpd_stop", split(dhcp, '-')[1]);
    }
    unifi.add("networkconf", network);
  }
  void add_record(const std::string& type, const std::string& key, const std::string& value) {
    unifi.add("static-dns", Value::map({{"record_type", type}, {"key", key}, {"value", value}}));
  }
  void converge() {
    EXPECT_THAT(run(), IsEmpty());
    EXPECT_THAT(plan(), IsEmpty());
  }
};

TEST_F(Unifi, MakesTheNetworkTheRouteAndTheEndpointAndTakesThemAway) {
  load(one_cluster);
  const Value before = snapshot();
  EXPECT_THAT(plan(),
              ElementsAre("create unifi-network vlan-10", "create unifi-route 10.77.10.128/25",
                          "create dns-record A k8s.example.net 10.77.10.2"));
  EXPECT_EQ(snapshot(), before);

  unifi.faults().failures = 6;
  converge();
  const lab::unifi::Network made = unifi.networks().back();
  EXPECT_EQ(made.vlan, 10);
  EXPECT_TRUE(last("networkconf")["internet_access_enabled"].is_true());
  EXPECT_EQ(made.gateway.str(), "10.77.10.1/24");
  EXPECT_EQ(made.dhcp.value().str(), "10.77.10.64-10.77.10.127");
  EXPECT_EQ(last("routing")["static-route_interface"], last("networkconf")["_id"]);
  EXPECT_THAT(unifi.resolve("k8s.example.net"), ElementsAre(Ipv4::parse("10.77.10.2")));

  load(replace_all(one_cluster, "k8s.example.net}", "api.example.net, nameservers: [9.9.9.9]}"));
  converge();
  EXPECT_THAT(unifi.resolve("k8s.example.net"), IsEmpty());
  EXPECT_EQ(last("networkconf")["dhcpd_dns_1"].text(), "9.9.9.9");

  load(replace_all(one_cluster, "unifi: [network, route, dns],", ""));
  converge();
  EXPECT_EQ(unifi.networks().back().vlan, 10) << "the nodes are still on it";
  EXPECT_THAT(run(destroy), IsEmpty());
  EXPECT_EQ(snapshot(), before);
  EXPECT_TRUE(state_of("a").empty());
}

TEST_F(Unifi, UsesWhatIsAlreadyThereAndNeverOwnsIt) {
  add_vlan(10, "10.77.10.1/24", "10.77.10.6-10.77.10.254");
  add_record("A", "K8s.example.net", "10.77.10.2");
  unifi.add("routing", Value::map({{"name", "Theirs"},
                                   {"type", "static-route"},
                                   {"static-route_network", "10.77.10.128/25"},
                                   {"static-route_type", "nexthop-route"},
                                   {"static-route_nexthop", "10.77.10.2"}}));
  load(one_cluster);
  const Value before = snapshot();
  EXPECT_THAT(plan(), ElementsAre(HasSubstr("hands out 10.77.10.6-10.77.10.254 by DHCP")));
  EXPECT_THAT(run(), IsEmpty());
  EXPECT_THAT(run(destroy), IsEmpty());
  EXPECT_EQ(snapshot(), before);
}

TEST_F(Unifi, RefusesWhatIsInTheWayBeforeAnyWrite) {
  const std::pair<std::function<void()>, const char*> cases[] = {
      {[&] { add_vlan(10, "10.9.9.1/24"); }, "has VLAN 10 with the gateway 10.9.9.1/24"},
      {[&] { add_vlan(20, "10.77.0.1/16"); }, R"(overlaps UniFi's network "Theirs")"},
      {[&] { add_record("A", "k8s.example.net", "10.1.1.1"); }, "which slipway did not make"},
      {[&] { add_record("CNAME", "k8s.example.net", "b.example.net"); }, "has CNAME k8s"},
      {[&] { load(replace_all(one_cluster, "[network, ", "[")); }, "routes no network with"},
      {[&] { environment["UNIFI_API_KEY"] = "wrong"; }, "Unauthorized (HTTP 401)"},
  };
  for (const auto& [prepare, message] : cases) {
    unifi = lab::unifi::Simulator();
    load(one_cluster);
    prepare();
    const Value before = snapshot();
    EXPECT_THAT(run(), testing::Contains(HasSubstr(message)));
    EXPECT_EQ(snapshot(), before);
  }
}

TEST_F(Unifi, RepairsItsOwnAndLetsGoOfWhatWasTakenOver) {
  load(one_cluster);
  converge();
  edit("api/s/default/rest/networkconf",
       last("networkconf").set("name", "Renamed").set("dhcpd_stop", "10.77.10.250").set("igmp", 1));
  edit("v2/api/site/default/static-dns", last("static-dns").set("value", "10.1.1.1"));
  edit("api/s/default/rest/routing", last("routing"), "DELETE");
  EXPECT_THAT(plan(),
              ElementsAre("update unifi-network vlan-10", "create unifi-route 10.77.10.128/25",
                          "replace dns-record A k8s.example.net 10.77.10.2"));
  converge();
  EXPECT_EQ(last("networkconf")["name"].text(), "Renamed");
  EXPECT_EQ(last("networkconf")["igmp"], Value(1));

  edit("v2/api/site/default/static-dns", last("static-dns").set("key", "theirs.example.net"));
  EXPECT_THAT(run(destroy), IsEmpty());
  EXPECT_EQ(last("static-dns")["key"].text(), "theirs.example.net");
  EXPECT_NE(unifi.networks().back().vlan, 10);
}

TEST_F(Unifi, ForgetsNothingThatItCannotSee) {
  load(one_cluster);
  converge();
  const Value recorded = state_of("a");
  unifi.faults() = {.failures = 100000, .status = 502};
  EXPECT_THAT(plan(), testing::Each(HasSubstr("is unknown")));
  EXPECT_THAT(run(destroy), testing::Contains(HasSubstr("HTTP 502")));
  fleet.unifi.reset();
  EXPECT_THAT(run(destroy), testing::Contains(HasSubstr("the fleet file no longer has `unifi`")));
  EXPECT_EQ(state_of("a"), recorded);
}

TEST_F(Unifi, ClustersShareAnSrvNameAndEachRemovesOnlyItsOwn) {
  const auto targets = [&] {
    Lines found;
    for (const Value& record : unifi.snapshot()["static-dns"].items()) {
      if (record["record_type"].text() == "SRV") found.push_back(record["value"].text());
    }
    return found;
  };
  load(two_exposed);
  converge();
  EXPECT_THAT(targets(),
              UnorderedElementsAre("printer.lan.example.net", "a.example.net", "b.example.net"));
  EXPECT_THAT(run(destroy, {"a"}), IsEmpty());
  EXPECT_THAT(targets(), UnorderedElementsAre("printer.lan.example.net", "b.example.net"));
  EXPECT_THAT(unifi.resolve("a.example.net"), IsEmpty());
  EXPECT_THAT(unifi.resolve("b.example.net"), testing::SizeIs(1));
}

TEST_F(Unifi, AVlanGoesWithTheLastClusterOnIt) {
  load(R"(
defaults: {controlPlane: {count: 1}}
clusters:
  a:
    network: {vlan: 10, unifi: [network], vip: 10.77.10.2, nodes: 10.77.10.3-10.77.10.20,
              dhcp: 10.77.10.64-10.77.10.127, loadBalancers: 10.77.10.128/26}
  b:
    network: {vlan: 10, vip: 10.77.10.21, nodes: 10.77.10.22-10.77.10.40,
              dhcp: 10.77.10.41-10.77.10.50, loadBalancers: 10.77.10.192-10.77.10.250}
)");
  const Value before = snapshot();
  converge();
  EXPECT_THAT(run(destroy, {"a"}), IsEmpty());
  EXPECT_EQ(unifi.networks().back().vlan, 10);
  EXPECT_THAT(plan(Rig::Goal::apply, {"b"}), IsEmpty());
  EXPECT_THAT(run(destroy, {"b"}), IsEmpty());
  EXPECT_EQ(snapshot(), before);

  converge();
  EXPECT_THAT(run(destroy), IsEmpty());
  EXPECT_EQ(snapshot(), before);
}

TEST(RoutedPrefixes, CoverARangeExactly) {
  std::mt19937 random(7);
  fleet::Network network;
  network.subnet = *Cidr::parse("192.0.2.0/24");
  for (int round = 0; round < 500; ++round) {
    const Ipv4 first = Ipv4::parse("10.0.0.0")->plus(static_cast<int>(random() % 3000));
    const IpRange range{first, first.plus(static_cast<int>(random() % 3000))};
    network.load_balancers = {range};
    Ipv4 next = first;
    for (const Cidr& prefix : routed_prefixes(network)) {
      ASSERT_EQ(prefix.address, next) << range.str();
      ASSERT_EQ(prefix.range().first, next) << range.str();
      next = prefix.range().last.plus(1);
    }
    ASSERT_EQ(next, range.last.plus(1)) << range.str();
  }
}

}  // namespace
}  // namespace slipway::site
