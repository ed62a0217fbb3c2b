#include "lab/unifi/simulator.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/json.hpp"
#include "base/text.hpp"
#include "base/url.hpp"
#include "lab/unifi/rules.hpp"

namespace slipway::lab::unifi {
namespace {

constexpr const char* dns = "static-dns";
constexpr const char* site_id = "5f0000000000000000000000";

HttpResponse reply(int status, const Value& body) {
  return {status, "", {{"Content-Type", "application/json;charset=UTF-8"}}, to_json(body)};
}

/// The console itself answers, before the request reaches the Network application.
HttpResponse console_error(int status, const std::string& message) {
  return reply(status,
               Value::map({{"error", Value::map({{"code", status}, {"message", message}})}}));
}

HttpResponse classic(const Value& data) {
  return reply(200, Value::map({{"meta", Value::map({{"rc", "ok"}})}, {"data", data}}));
}

HttpResponse refuse(const Refusal& refusal, bool is_classic) {
  if (is_classic) {
    return reply(refusal.status(),
                 Value::map({{"meta", Value::map({{"rc", "error"}, {"msg", refusal.what()}})},
                             {"data", Value::list()}}));
  }
  return reply(refusal.status(), Value::map({{"code", refusal.what()},
                                             {"details", Value::map()},
                                             {"errorCode", refusal.status()},
                                             {"message", refusal.what()}}));
}

Value describe(const Network& network) {
  Value object = Value::map({{"name", network.name},
                             {"purpose", "corporate"},
                             {"networkgroup", "LAN"},
                             {"vlan_enabled", network.vlan != 0},
                             {"ip_subnet", network.gateway.str()},
                             {"dhcpd_enabled", network.dhcp.has_value()}});
  if (network.vlan != 0) object.set("vlan", network.vlan);
  if (network.dhcp) {
    object.set("dhcpd_start", network.dhcp->first.str());
    object.set("dhcpd_stop", network.dhcp->last.str());
  }
  return object;
}

/// On addresses set aside for documentation and benchmarks, which no fleet uses.
constexpr const char* foreign_objects = R"({
  "networkconf": [
    {"name": "Internet 1", "purpose": "wan", "wan_type": "dhcp"},
    {"name": "Cameras", "purpose": "corporate", "networkgroup": "LAN", "vlan_enabled": true,
     "vlan": "4001", "ip_subnet": "198.18.41.1/24", "dhcpd_enabled": true,
     "dhcpd_start": "198.18.41.6", "dhcpd_stop": "198.18.41.254"}],
  "routing": [
    {"name": "Office VPN", "type": "static-route", "static-route_type": "nexthop-route",
     "static-route_network": "203.0.113.0/24", "static-route_nexthop": "198.18.41.2",
     "static-route_distance": "1"}],
  "static-dns": [
    {"record_type": "A", "key": "printer.lan.example.net", "value": "198.18.41.3"},
    {"record_type": "CNAME", "key": "scanner.lan.example.net", "value": "printer.lan.example.net"},
    {"record_type": "SRV", "key": "_prometheus._tcp.lan.example.net",
     "value": "printer.lan.example.net", "port": 9100, "priority": 10, "weight": 10}]})";

}  // namespace

Simulator::Simulator(Setup setup) : setup_(std::move(setup)) {
  std::vector<Network> networks = setup_.networks;
  if (std::ranges::find(networks, 0, &Network::vlan) == networks.end()) {
    networks.push_back({"Default", 0, *Cidr::parse("198.18.40.1/24")});
  }
  for (const Network& network : networks) add("networkconf", describe(network));
  const Value foreign = parse_json(foreign_objects);
  for (const Value::Entry& collection : foreign.entries()) {
    for (const Value& object : collection.value.items()) add(collection.key, object);
  }
}

HttpResponse Simulator::handle(const HttpRequest& request) {
  if (faults_.failures > 0) {
    --faults_.failures;
    const bool throttled = faults_.status == 429;
    HttpResponse response =
        console_error(faults_.status, throttled ? "Too Many Requests" : "Server Error");
    if (throttled) response.headers.emplace_back("Retry-After", "1");
    return response;
  }
  const std::string path = Url::parse(request.url).value_or(Url{}).path;
  const std::string prefix = "/proxy/network/";
  if (path.size() <= 1)
    return {200, "", {{"Content-Type", "text/html"}}, "<title>UniFi OS</title>"};
  if (find_header(request.headers, "X-API-Key") != setup_.api_key) {
    return console_error(401, "Unauthorized");
  }
  if (!path.starts_with(prefix)) return console_error(404, "Not Found");

  // api/s/SITE/rest/COLLECTION[/ID] or v2/api/site/SITE/static-dns[/ID]
  std::vector<std::string> parts = split(path.substr(prefix.size()), '/');
  const bool fits = parts.size() <= 6;
  parts.resize(6);
  const bool is_classic = parts[0] == "api" && parts[1] == "s" && parts[3] == "rest";
  const bool is_dns =
      parts[0] == "v2" && parts[1] == "api" && parts[2] == "site" && parts[4] == dns;
  try {
    if (!fits || (!is_classic && !is_dns)) throw Refusal("NotFound", 404);
    if (parts[is_classic ? 2 : 3] != setup_.site) throw Refusal("NoSiteContext", 401);
    if (is_classic && !is_one_of(parts[4], {"networkconf", "routing"})) {
      throw Refusal("InvalidObject");
    }
    return serve(request, parts[4], parts[5]);
  } catch (const Refusal& refusal) {
    return refuse(refusal, parts[0] != "v2");
  }
}

HttpResponse Simulator::serve(const HttpRequest& request, const std::string& collection,
                              const std::string& id) {
  const bool is_dns = collection == dns;
  const auto single = [&](const Value& object) {
    return is_dns ? reply(200, object) : classic(Value::list({object}));
  };
  const Value body = try_parse_json(request.body);
  const std::string& method = request.method;
  if (is_dns && (method == "POST" || method == "PUT") &&
      !find_header(request.headers, "Content-Type").starts_with("application/json")) {
    throw Refusal("UnsupportedMediaType", 415);
  }
  if (id.empty()) {
    if (method == "GET") return is_dns ? reply(200, objects_[dns]) : classic(objects_[collection]);
    if (method == "POST") return single(store(collection, body, ""));
    throw Refusal("MethodNotAllowed", 405);
  }
  if (!is_one_of(method, {"GET", "PUT", "DELETE"}) ||
      (is_dns && (method == "GET" || (method == "PUT" && faults_.refuses_dns_updates)))) {
    throw Refusal("MethodNotAllowed", 405);
  }

  std::vector<Value>& objects = objects_.at(collection).edit_items();
  const auto found = std::ranges::find(objects, id, [](const Value& v) { return v["_id"].text(); });
  if (found == objects.end()) {
    throw is_dns ? Refusal("StaticDnsRecordNotFound", 404) : Refusal("IdInvalid");
  }
  if (method == "GET") return single(*found);
  if (method == "PUT") {
    const Value stored = store(collection, body, id);
    // The classic API does not promise to send the object back, so here it never does.
    return is_dns ? single(stored) : classic(Value::list());
  }
  if (collection == "networkconf" && body["name"] != (*found)["name"]) {
    throw Refusal("InvalidPayload");
  }
  objects.erase(found);
  return is_dns ? HttpResponse{} : classic(Value::list());
}

Value Simulator::store(const std::string& collection, Value object, const std::string& id) {
  std::vector<Value>& objects = objects_.at(collection).edit_items();
  const auto is_same = [&](const Value& other) { return other["_id"].text() == id; };
  std::vector<Value> others = objects;
  std::erase_if(others, is_same);
  if (collection == "networkconf") check_network(object, others);
  if (collection == "routing") check_route(object);
  if (collection == dns) check_record(object, others);

  object.set("_id", id.empty() ? fmt::format("6a1b{:020x}", next_id_++) : id);
  if (collection == dns) {
    for (const char* key : {"port", "priority", "ttl", "weight"}) {
      if (!object.contains(key)) object.set(key, 0);
    }
  } else {
    object.set("site_id", site_id);
  }
  if (!object.contains("enabled")) object.set("enabled", true);
  if (id.empty()) return objects.emplace_back(std::move(object));
  return *std::ranges::find_if(objects, is_same) = std::move(object);
}

std::string Simulator::add(const std::string& collection, const Value& object) {
  return store(collection, object, "")["_id"].text();
}

std::vector<Network> Simulator::networks() const {
  std::vector<Network> networks;
  for (const Value& object : objects_["networkconf"].items()) {
    const auto gateway = Cidr::parse(object["ip_subnet"].text());
    if (!gateway || !object["enabled"].is_true()) continue;
    Network& network = networks.emplace_back(Network{object["name"].text(), 0, *gateway});
    if (object["vlan_enabled"].is_true()) network.vlan = static_cast<int>(object["vlan"].as_int());
    if (object["dhcpd_enabled"].is_true()) {
      network.dhcp =
          IpRange::parse(object["dhcpd_start"].text() + "-" + object["dhcpd_stop"].text());
    }
  }
  return networks;
}

std::vector<Ipv4> Simulator::resolve(const std::string& name) const {
  std::vector<Ipv4> addresses;
  for (const Value& record : objects_[dns].items()) {
    if (record["record_type"].text() == "A" && record["enabled"].is_true() &&
        to_lower(record["key"].text()) == to_lower(name)) {
      addresses.push_back(*Ipv4::parse(record["value"].text()));
    }
  }
  return addresses;
}

}  // namespace slipway::lab::unifi
