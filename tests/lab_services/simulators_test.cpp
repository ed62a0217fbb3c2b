#include <gmock/gmock.h>

#include "base/json.hpp"
#include "base/yaml.hpp"
#include "lab/doppler/simulator.hpp"
#include "lab/unifi/simulator.hpp"

namespace slipway::lab {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

Value with(Value object, const std::string& changes) {
  const Value parsed = parse_yaml("{" + changes + "}");
  for (const Value::Entry& change : parsed.entries()) {
    object.set(change.key, change.value);
    if (change.value.is_null()) object.erase(change.key);
  }
  return object;
}

class Unifi : public testing::Test {
 protected:
  HttpResponse call(const std::string& method, const std::string& path, const Value& body = {}) {
    return unifi.handle({method,
                         "https://unifi/proxy/network/" + path,
                         {{"x-api-key", "lab-unifi-key"}, {"Content-Type", "application/json"}},
                         body.is_null() ? "" : to_json(body)});
  }

  unifi::Simulator unifi;
  const std::string networks = "api/s/default/rest/networkconf";
  const std::string routes = "api/s/default/rest/routing";
  const std::string dns = "v2/api/site/default/static-dns";
  const Value network = with({},
                             "name: k8s, purpose: corporate, vlan_enabled: true, vlan: 5, "
                             "ip_subnet: 10.77.5.1/24, dhcpd_enabled: true, "
                             "dhcpd_start: 10.77.5.64, dhcpd_stop: 10.77.5.127");
  const Value route = with({},
                           "name: lb, type: static-route, static-route_type: nexthop-route, "
                           "static-route_network: 10.77.5.128/25, static-route_nexthop: 10.77.5.2");
  const Value a = with({}, "record_type: A, key: api.lan, value: 10.77.5.2");
  const Value srv = with(
      {}, "record_type: SRV, key: _a._tcp.lan, value: a.lan, port: 80, priority: 0, weight: 0");
};

TEST_F(Unifi, ANetworkLivesFromPostToDelete) {
  const Value before = unifi.snapshot();
  const std::string path =
      networks + "/" + parse_json(call("POST", networks, network).body)["data"][0]["_id"].as_text();
  const unifi::Network expected{"k8s", 5, *Cidr::parse("10.77.5.1/24"),
                                IpRange::parse("10.77.5.64-10.77.5.127")};
  EXPECT_THAT(unifi.networks(), Contains(expected));

  EXPECT_EQ(call("PUT", path, with(network, "enabled: false")).body,
            R"({"meta":{"rc":"ok"},"data":[]})");
  EXPECT_THAT(unifi.networks(), Not(Contains(expected)));
  EXPECT_EQ(call("PUT", path, with({}, "enabled: true")).status, 400) << "PUT takes it whole";

  EXPECT_EQ(call("DELETE", path).status, 400);
  EXPECT_EQ(call("DELETE", path, with({}, "name: k8s")).status, 200);
  EXPECT_THAT(call("DELETE", path, with({}, "name: k8s")).body, HasSubstr("api.err.IdInvalid"));
  EXPECT_EQ(unifi.snapshot(), before);
}

TEST_F(Unifi, RecordsShareAKeyAndAreToldApartById) {
  const std::string first = dns + "/" + parse_json(call("POST", dns, a).body)["_id"].as_text();
  EXPECT_THAT(call("POST", dns, a).body, HasSubstr("api.err.StaticDnsRecordAlreadyExists"));
  EXPECT_EQ(call("POST", dns, with(a, "value: 10.77.5.3")).status, 200);
  EXPECT_EQ(call("GET", first).status, 405);
  EXPECT_EQ(call("PUT", first, with(a, "value: 10.77.5.4")).status, 200);
  EXPECT_THAT(unifi.resolve("API.lan"),
              ElementsAre(Ipv4::parse("10.77.5.4"), Ipv4::parse("10.77.5.3")));
  unifi.faults().refuses_dns_updates = true;
  EXPECT_EQ(call("PUT", first, a).status, 405);
  EXPECT_EQ(call("DELETE", first).status, 200);
  EXPECT_EQ(call("DELETE", first).status, 404);
  EXPECT_THAT(unifi.resolve("api.lan"), ElementsAre(Ipv4::parse("10.77.5.3")));
}

TEST_F(Unifi, RefusesWhatTheControllerRefuses) {
  const struct {
    std::string path;
    Value object;
    std::string code;
  } cases[] = {
      {networks, with(network, "vlan: 4001"), "VlanUsed"},
      {networks, with(network, "vlan_enabled: null"), "VlanUsed"},
      {networks, with(network, "vlan: 4019"), "InvalidPayload"},
      {networks, with(network, "domain_name: ''"), "InvalidPayload"},
      {networks, with(network, "dhcpd_leasetime: 0"), "InvalidPayload"},
      {networks, with(network, "ip_subnet: 10.77.5.0/24"), "IncorrectIPSubnetSpec"},
      {networks, with(network, "ip_subnet: 198.18.41.1/25"), "SubnetOverlapped"},
      {networks, with(network, "dhcpd_stop: 10.77.6.1"), "InvalidDHCPRange"},
      {networks, "text", "InvalidPayload"},
      {routes, with(route, "static-route_nexthop: null"), "InvalidPayload"},
      {routes, with(route, "static-route_distance: 0"), "InvalidPayload"},
      {routes, with(route, "static-route_network: 10.77.5.1-10.77.5.9"), "InvalidPayload"},
      {dns, with(a, "value: a.lan"), "StaticDnsRecordInvalidParameters"},
      {dns, with(srv, "ttl: 60"), "StaticDnsRecordInvalidParameters"},
      {dns, with(srv, "value: 0 0 80 a.lan"), "StaticDnsRecordInvalidParameters"},
      {dns, with(a, "key: scanner.lan.example.net"), "StaticDnsCnameAliasOverlaps"},
      {"api/s/other/rest/routing", route, "NoSiteContext"},
  };
  const Value before = unifi.snapshot();
  for (const auto& c : cases) {
    const HttpResponse response = call("POST", c.path, c.object);
    EXPECT_GE(response.status, 400) << c.object;
    EXPECT_THAT(response.body, HasSubstr("api.err." + c.code)) << c.object;
  }
  EXPECT_EQ(unifi.snapshot(), before);
  EXPECT_EQ(call("POST", routes, route).status, 200);
  EXPECT_EQ(call("POST", dns, srv).status, 200);
}

TEST_F(Unifi, WantsItsKeyAndCanThrottle) {
  EXPECT_EQ(unifi.handle({.url = "https://unifi/proxy/network/" + dns}).status, 401);
  unifi.faults().failures = 1;
  EXPECT_EQ(find_header(call("GET", dns).headers, "Retry-After"), "1");
  EXPECT_THAT(parse_json(call("GET", dns).body).items(), Not(IsEmpty()));
}

class Doppler : public testing::Test {
 protected:
  HttpResponse call(const std::string& token, const std::string& path, const std::string& body = "",
                    const std::string& tag = "") {
    return doppler.handle({body.empty() ? "GET" : "POST",
                           "https://api.doppler.com/v3/configs/config/" + path,
                           {{"Authorization", "Bearer " + token},
                            {"Content-Type", "application/json"},
                            {"If-None-Match", tag}},
                           body});
  }

  doppler::Simulator doppler{{.tokens = {{"dp.st.r"}, {"dp.st.w", true}, {"dp.pt.me", true}},
                              .secrets = {{"HOST", "db"}, {"URL", "pg://${HOST}"}}}};
};

TEST_F(Doppler, ExpandsReferencesAndHonoursTheTag) {
  const std::string path = "secrets/download?format=json&secrets=URL";
  const HttpResponse first = call("dp.st.r", path);
  EXPECT_EQ(first.body, R"({"URL":"pg://db"})");
  EXPECT_EQ(parse_json(call("dp.st.r", "secrets").body)["secrets"]["URL"]["raw"], "pg://${HOST}");
  const std::string tag = find_header(first.headers, "ETag");
  EXPECT_EQ(call("dp.st.r", path, "", tag).status, 304);
  EXPECT_EQ(call("dp.st.w", "secrets", R"({"secrets": {"HOST": "db2"}})").status, 200);
  EXPECT_EQ(call("dp.st.r", path, "", tag).body, R"({"URL":"pg://db2"})");

  call("dp.st.w", "secrets",
       R"({"change_requests": [{"name": "URL", "originalName": "URL", "shouldDelete": true}]})");
  EXPECT_THAT(call("dp.st.r", "secrets/names").body, Not(HasSubstr("URL")));
}

TEST_F(Doppler, HoldsEachTokenToItsScope) {
  const struct {
    std::string token, path, body;
    int status;
  } cases[] = {
      {"dp.st.nobody", "secrets", "", 401},
      {"dp.st.r", "secrets?project=lab&config=prd", "", 200},
      {"dp.st.r", "secrets?project=lab&config=dev", "", 400},
      {"dp.pt.me", "secrets", "", 400},
      {"dp.pt.me", "secrets?project=other&config=prd", "", 404},
      {"dp.st.r", "secrets", R"({"secrets": {"A": "1"}})", 403},
      {"dp.st.w", "secrets", R"({"secrets": {"lower": "1"}})", 400},
      {"dp.st.w", "secrets", R"({"secrets": {}, "change_requests": []})", 400},
      {"dp.st.w", "tokens", R"({"name": "x"})", 403},
  };
  for (const auto& c : cases) {
    EXPECT_EQ(call(c.token, c.path, c.body).status, c.status) << c.token << " " << c.path << c.body;
  }
  const Value minted =
      parse_json(call("dp.pt.me", "tokens?project=lab&config=prd", R"({"name": "x"})").body);
  EXPECT_EQ(call(minted["token"]["key"].text(), "secrets").status, 200);

  doppler.faults().failures = 1;
  EXPECT_EQ(find_header(call("dp.st.r", "secrets").headers, "Retry-After"), "1");
  EXPECT_EQ(call("dp.st.r", "secrets").status, 200);
}

}  // namespace
}  // namespace slipway::lab
