// external-dns. For UniFi it uses the gateway's API; for Cloudflare, the lab's public DNS.

#include <algorithm>

#include <fmt/core.h>

#include "base/json.hpp"
#include "base/text.hpp"
#include "lab/programs/all.hpp"
#include "lab/programs/gateways.hpp"

namespace slipway::lab::programs {
namespace {

using Records = std::map<std::string, Ipv4>;

bool is_in_zones(const std::string& name, const Value& zones) {
  return std::ranges::any_of(
      zones.items(), [&](const Value& zone) { return ("." + name).ends_with("." + zone.text()); });
}

Records wanted_records(const Pass& pass, const Value& settings) {
  Records records;
  const auto add = [&](const Value& object, const std::string& name) {
    const Value& status = object["status"];
    const auto address = Ipv4::parse(status["loadBalancer"]["ingress"][0]["ip"].text() +
                                     status["addresses"][0]["value"].text());
    if (address && !name.empty() && !is_in_zones(name, settings["excludeDomains"]) &&
        (settings["domainFilters"].empty() || is_in_zones(name, settings["domainFilters"]))) {
      records[name] = *address;
    }
  };
  for (const Value& ingress : pass.cluster.all("networking.k8s.io/v1", "Ingress")) {
    for (const Value& rule : ingress["spec"]["rules"].items()) add(ingress, rule["host"].text());
  }
  for (const Value& route : pass.cluster.all(gateway_version, "HTTPRoute")) {
    if (!is_one_of("gateway-httproute", settings["sources"].to_strings()) ||
        route["status"]["parents"][0]["conditions"][0]["status"] != "True")
      continue;
    for (const Value& host : route["spec"]["hostnames"].items())
      add(gateway_of(pass, route), host.text());
  }
  for (const Value& service : pass.cluster.all("v1", "Service")) {
    for (const std::string& name :
         split(annotation_of(service, "external-dns.alpha.kubernetes.io/hostname"), ',')) {
      add(service, name);
    }
  }
  return records;
}

/// It touches only an A record whose TXT record names it as the owner.
void write_to_unifi(const Pass& pass, const Value& pod, const Value& settings, Records wanted) {
  const std::string site = pass.variable(pod, "UNIFI_SITE");
  const auto call = [&](const char* method, const std::string& id, const Value& body) {
    HttpRequest request{
        .method = method,
        .url = fmt::format("{}/proxy/network/v2/api/site/{}/static-dns{}",
                           pass.variable(pod, "UNIFI_HOST"), site.empty() ? "default" : site, id),
        .headers = {{"X-API-Key", pass.variable(pod, "UNIFI_API_KEY")},
                    {"Content-Type", "application/json"}},
        .body = body.is_null() ? "" : to_json(body),
        .tls = pass.trust(pod)};
    request.tls.insecure = pass.variable(pod, "UNIFI_SKIP_TLS_VERIFY") != "false";
    const HttpResponse response = pass.outside.network.send(request);
    if (!response.ok()) throw Error(fmt::format("external-dns got {} from UniFi", response.status));
    return try_parse_json(response.body);
  };
  const std::string prefix = settings["txtPrefix"].text() + "a-";
  const std::string mark =
      "heritage=external-dns,external-dns/owner=" + settings["txtOwnerId"].text();
  const Value existing = call("GET", "", {});
  for (const Value& record : existing.items()) {
    if (record["record_type"] != "A") continue;
    const std::string& name = record["key"].text();
    const auto owner = std::ranges::find_if(existing.items(), [&](const Value& other) {
      return other["key"].text() == prefix + name && other["value"].text() == mark;
    });
    const bool is_wanted = wanted.contains(name);
    if (owner == existing.items().end() ||
        (is_wanted ? wanted[name].str() == record["value"].text() : settings["policy"] != "sync")) {
      wanted.erase(name);
      continue;
    }
    call("DELETE", "/" + record["_id"].text(), {});
    call("DELETE", "/" + (*owner)["_id"].text(), {});
  }
  for (const auto& [name, address] : wanted) {
    Value record = Value::map({{"enabled", true}, {"record_type", "A"}});
    call("POST", "", record.set("key", name).set("value", address.str()));
    call("POST", "", record.set("record_type", "TXT").set("key", prefix + name).set("value", mark));
  }
}

class ExternalDns final : public Program {
 public:
  void run(const Pass& pass) override {
    for (const Value* pod : pass.pods("external-dns")) {
      if (!kube::is_ready(*pod) || !timers_.is_due(pass, *pod, "", 1min)) continue;
      const Value settings = Pass::settings(*pod);
      if (settings["provider"] == "webhook") {
        write_to_unifi(pass, *pod, settings, wanted_records(pass, settings));
      } else if (!pass.variable(*pod, "CF_API_TOKEN").empty()) {
        pass.outside.frontage.publish(pass.context.config.name + " cloudflare",
                                      wanted_records(pass, settings));
      }
    }
  }

 private:
  inside::Timers timers_;
};

}  // namespace

std::unique_ptr<Program> make_external_dns() { return std::make_unique<ExternalDns>(); }

}  // namespace slipway::lab::programs
