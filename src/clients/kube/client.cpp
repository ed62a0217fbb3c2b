#include "clients/kube/client.hpp"

#include <fmt/core.h>

#include "base/encoding.hpp"
#include "base/json.hpp"
#include "base/text.hpp"

namespace slipway::kube {
namespace {

ErrorKind kind_of(int status, const Value& body) {
  // Server-side apply reports a wrong field or type as a 500.
  if (contains(body["message"].text(), "failed to create typed")) return ErrorKind::failed;
  return status == 409 || status == 429 || status >= 500 ? ErrorKind::transient : ErrorKind::failed;
}

Value read_reply(const HttpResponse& response, const std::string& context) {
  Value body = try_parse_json(response.body);
  if (!response.ok()) throw StatusError(response.status, std::move(body), context);
  if (!body.is_map()) throw Error(fmt::format("Kubernetes' answer to {} is not JSON", context));
  return body;
}

}  // namespace

StatusError::StatusError(int status, Value body, const std::string& context)
    : Error(kind_of(status, body), fmt::format("Kubernetes answered {} to {}: {}", status, context,
                                               printable(body["message"].text(), 1000))),
      status_(status),
      body_(std::move(body)) {}

Client::Client(HttpTransport& transport, std::function<std::vector<std::string>()> servers,
               TlsSettings tls)
    : transport_(transport), servers_(std::move(servers)), tls_(std::move(tls)) {}

void Client::require_ready() {
  const HttpResponse response = send("GET", "/readyz");
  if (response.ok()) return;
  std::vector<std::string> failing = split(response.body, '\n');
  std::erase_if(failing, [](const std::string& line) { return !line.starts_with("[-]"); });
  throw Error(ErrorKind::transient,
              printable(fmt::format("/readyz answers {} {}", response.status, join(failing, " "))));
}

std::optional<Value> Client::get(const std::string& path) {
  const HttpResponse response = send("GET", path);
  if (response.status == 404) return std::nullopt;
  return read_reply(response, "GET " + path);
}

std::optional<Value> Client::get_metadata(const std::string& path) {
  const HttpResponse response =
      send("GET", path, {}, {},
           "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1, application/json");
  if (response.status == 404) return std::nullopt;
  return read_reply(response, "GET " + path);
}

std::vector<Value> Client::list(const std::string& path, const Parameters& selectors) {
  std::vector<Value> items;
  std::string next_page;
  do {
    Parameters query = selectors;
    query.emplace_back("limit", "100");
    if (!next_page.empty()) query.emplace_back("continue", next_page);
    auto page = get(path + "?" + encode_parameters(query));
    if (!page) break;
    for (Value& item : page->at("items").edit_items()) {
      // Half of a typical object's size, and of no use to a reader.
      item.at("metadata").erase("managedFields");
      items.push_back(std::move(item));
    }
    next_page = (*page)["metadata"]["continue"].text();
  } while (!next_page.empty());
  return items;
}

Value Client::create(const std::string& path, const Value& object) {
  return read_reply(send("POST", path, object), "POST " + path);
}

Value Client::patch(const std::string& path, const Value& changes) {
  return read_reply(send("PATCH", path, changes, "application/merge-patch+json"), "PATCH " + path);
}

Value Client::apply(const Value& object, const std::string& manager) {
  const auto path = path_of(object);
  if (!path) {
    throw Error(ErrorKind::transient,
                fmt::format("the cluster does not serve {} in {}", object["kind"].text(),
                            object["apiVersion"].text()));
  }
  // Sent as JSON, since the server's YAML reader takes `on` and `y` for booleans.
  return read_reply(send("PATCH", *path + "?fieldManager=" + manager + "&force=true", object,
                         "application/apply-patch+yaml"),
                    "applying " + *path);
}

void Client::remove(const std::string& path, const std::string& uid) {
  Value options = Value::map({{"apiVersion", "v1"}, {"kind", "DeleteOptions"}});
  options.set("propagationPolicy", "Background");
  if (!uid.empty()) options.at("preconditions").set("uid", uid);
  const HttpResponse response = send("DELETE", path, options);
  if (response.status != 404) read_reply(response, "DELETE " + path);
}

std::optional<std::string> Client::path_of(const Value& object) {
  const std::string& api_version = object["apiVersion"].text();
  const std::string group = (contains(api_version, "/") ? "/apis/" : "/api/") +
                            replace_all(percent_encode(api_version), "%2F", "/");
  const std::string key = api_version + " " + object["kind"].text();
  const std::lock_guard lock(discovery_mutex_);
  if (!discovered_.contains(key)) {
    const Value listing = get(group).value_or(Value());
    for (const Value& resource : listing["resources"].items()) {
      if (contains(resource["name"].text(), "/")) continue;
      discovered_[api_version + " " + resource["kind"].text()] = resource;
    }
    if (!discovered_.contains(key)) return std::nullopt;
  }
  const Value& resource = discovered_[key];
  const Value& metadata = object["metadata"];
  std::string scope;
  if (resource["namespaced"].is_true()) {
    const std::string& name = metadata["namespace"].text();
    scope = "/namespaces/" + percent_encode(name.empty() ? "default" : name);
  }
  return fmt::format("{}{}/{}/{}", group, scope, resource["name"].text(),
                     percent_encode(metadata["name"].text()));
}

std::vector<std::string> Client::api_versions() {
  std::vector<std::string> served;
  const Value groups = get("/apis").value_or(Value());
  for (const Value& group : groups["groups"].items()) {
    for (const Value& version : group["versions"].items()) {
      const std::string& name = served.emplace_back(version["groupVersion"].text());
      // An aggregated API whose pod is down answers 503, and is then served without kinds.
      const Value listing = try_parse_json(send("GET", "/apis/" + name).body);
      for (const Value& resource : listing["resources"].items()) {
        if (contains(resource["name"].text(), "/")) continue;
        served.push_back(version["groupVersion"].text() + "/" + resource["kind"].text());
      }
    }
  }
  return served;
}

HttpResponse Client::send(const std::string& method, const std::string& path, const Value& body,
                          const std::string& content_type, const std::string& accept) {
  HttpRequest request{.method = method, .headers = {{"Accept", accept}}};
  request.tls = tls_;
  request.timeout = method == "GET" ? 15s : 40s;
  if (!body.is_null()) {
    request.body = to_json(body);
    request.headers.emplace_back("Content-Type", content_type);
  }
  const std::vector<std::string> servers = servers_();
  const std::size_t first = preferred_;
  std::string failure = "no control plane has an address yet";
  for (std::size_t tried = 0; tried < servers.size(); ++tried) {
    const std::size_t index = (first + tried) % servers.size();
    request.url = servers[index] + path;
    try {
      HttpResponse response = transport_.send(request);
      // A server that has lost its etcd member still answers, so move on for the next call.
      preferred_ = response.status >= 500 ? index + 1 : index;
      return response;
    } catch (const TransportError& error) {
      preferred_ = index + 1;
      if (error.cause() == TransportError::Cause::interrupted && method != "GET") throw;
      failure = error.what();
    }
  }
  throw Error(ErrorKind::transient, "the Kubernetes API does not answer: " + failure);
}

}  // namespace slipway::kube
