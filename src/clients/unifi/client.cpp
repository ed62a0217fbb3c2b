#include "clients/unifi/client.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/encoding.hpp"
#include "base/http_retry.hpp"
#include "base/json.hpp"
#include "base/text.hpp"

namespace slipway::unifi {
namespace {

std::string_view noun_of(Collection collection) {
  if (collection == Collection::networks) return "networks";
  return collection == Collection::routes ? "static routes" : "DNS records";
}

/// The classic API, the v2 API and the console in front of both each have a shape of their own.
std::string code_of(const HttpResponse& response) {
  const Value reply = try_parse_json(response.body);
  const Value& first = reply["data"][std::size_t{0}];
  for (const Value* code :
       {&first["meta"]["msg"], &reply["meta"]["msg"], &reply["code"], &reply["error"]["message"]}) {
    if (!code->text().empty()) return code->text();
  }
  return {};
}

bool has_failed(const HttpResponse& response) {
  return !response.ok() || try_parse_json(response.body)["meta"]["rc"].text() == "error";
}

/// A console answers a path that it does not know with its web page, and a 200.
bool is_done(const HttpResponse& response) {
  return !has_failed(response) &&
         (trim(response.body).empty() || !try_parse_json(response.body).is_null());
}

bool has_id(const Value& object) { return !object["_id"].text().empty(); }

Value payload_of(Collection collection, const HttpResponse& response) {
  const Value reply = try_parse_json(response.body);
  return collection == Collection::dns_records ? reply : reply["data"];
}

std::string hint_for(const HttpResponse& response) {
  const std::string code = code_of(response);
  if (code == "api.err.NoSiteContext") return "set unifi.site to the site's short name in its URL";
  if (response.status == 401 || response.status == 403) {
    return "check unifi.apiKey; it must belong to an administrator of this site";
  }
  if (response.status == 429) return "wait a minute, then run the command again";
  if (code.starts_with("api.err.")) return "look for a conflicting entry in UniFi Network";
  return "check that unifi.endpoint is a UniFi OS console that runs Network 9.0 or later";
}

}  // namespace

Client::Client(Settings settings, HttpTransport& http, Clock& clock)
    : settings_(std::move(settings)), http_(http), clock_(clock) {}

std::vector<Value> Client::list(Collection collection) {
  const HttpResponse response = send("GET", collection, "", {});
  const Value objects = payload_of(collection, response);
  if (has_failed(response) || !objects.is_list() || !std::ranges::all_of(objects.items(), has_id)) {
    fail("list", collection, response);
  }
  return objects.items();
}

std::string Client::create(Collection collection, const Value& object) {
  const HttpResponse response = send("POST", collection, "", object);
  const Value made = payload_of(collection, response);
  std::string id = (made.is_list() ? made[std::size_t{0}] : made)["_id"].text();
  if (has_failed(response) || id.empty()) fail("add to", collection, response);
  return id;
}

void Client::update(Collection collection, const Value& object) {
  const HttpResponse response = send("PUT", collection, object["_id"].as_text(), object);
  if (!is_done(response)) fail("change one of", collection, response);
}

void Client::remove(Collection collection, const Value& object) {
  const Value body =
      collection == Collection::networks ? Value::map({{"name", object["name"]}}) : Value();
  const HttpResponse response = send("DELETE", collection, object["_id"].as_text(), body);
  if (!is_done(response) &&
      !is_one_of(code_of(response), {"api.err.IdInvalid", "api.err.StaticDnsRecordNotFound"})) {
    fail("delete one of", collection, response);
  }
}

HttpResponse Client::send(const std::string& method, Collection collection, const std::string& id,
                          const Value& body) {
  const std::string site = percent_encode(settings_.site);
  const std::string path =
      collection == Collection::dns_records
          ? fmt::format("v2/api/site/{}/static-dns", site)
          : fmt::format("api/s/{}/rest/{}", site,
                        collection == Collection::networks ? "networkconf" : "routing");
  HttpRequest request{
      .method = method,
      .url = fmt::format("{}/proxy/network/{}", settings_.endpoint, path),
      .headers = {{"X-API-Key", settings_.api_key.reveal()}, {"Accept", "application/json"}},
      .tls = settings_.tls};
  if (!id.empty()) request.url += "/" + percent_encode(id);
  if (!body.is_null()) {
    request.headers.emplace_back("Content-Type", "application/json");
    request.body = to_json(body);
  }
  return send_with_retries(http_, clock_, request);
}

void Client::fail(const std::string& verb, Collection collection,
                  const HttpResponse& response) const {
  const std::string code = code_of(response);
  const std::string message = fmt::format(
      "cannot {} the {} of UniFi at {}: {} (HTTP {})", verb, noun_of(collection),
      settings_.endpoint, code.empty() ? "unexpected reply" : printable(code), response.status);
  const ErrorKind kind = kind_of_status(response.status);
  // After someone else's error page, a write may still have been made.
  const bool is_own =
      try_parse_json(response.body).is_map() || response.status == 401 || response.status == 403;
  if (kind == ErrorKind::failed && has_failed(response) && is_own) {
    throw Refused(message, hint_for(response));
  }
  throw Error(kind, message, hint_for(response));
}

}  // namespace slipway::unifi
