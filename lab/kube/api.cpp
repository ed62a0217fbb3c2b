#include "lab/kube/api.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/encoding.hpp"
#include "base/json.hpp"
#include "base/text.hpp"

namespace slipway::lab::kube {
namespace {

std::string group_path(const std::string& api_version) {
  return (contains(api_version, "/") ? "/apis/" : "/api/") + api_version;
}

Value body_or_throw(ApiReply reply) {
  if (reply.status < 300) return std::move(reply.body);
  const Value& message = reply.body.is_map() ? reply.body["message"] : reply.body;
  throw ApiError(reply.status, reply.body["reason"].text(), message.text());
}

}  // namespace

Connection connect(HttpTransport& transport, std::string server, TlsSettings tls, Secret token) {
  return [&transport, server = std::move(server), tls = std::move(tls),
          token = std::move(token)](const ApiRequest& request) {
    HttpRequest http{.method = request.method, .url = server + request.path, .tls = tls};
    if (!request.query.empty()) http.url += "?" + encode_parameters(request.query);
    if (!token.empty()) http.headers.emplace_back("Authorization", "Bearer " + token.reveal());
    if (!request.body.is_null()) {
      http.headers.emplace_back("Content-Type", request.content_type);
      http.body = to_json(request.body);
    }
    const HttpResponse response = transport.send(http);
    Value body = try_parse_json(response.body);
    return ApiReply{response.status, body.is_null() ? Value(response.body) : std::move(body)};
  };
}

Ref Ref::of(const Value& object) {
  const Value& metadata = object["metadata"];
  return {object["apiVersion"].text(), object["kind"].text(), metadata["namespace"].text(),
          metadata["name"].text()};
}

std::optional<Value> Api::get(const Ref& ref) {
  ApiReply reply = send({"GET", object_path(ref)});
  if (reply.status == 404) return std::nullopt;
  return body_or_throw(std::move(reply));
}

std::vector<Value> Api::list(const Ref& collection, const Selectors& selectors) {
  ApiRequest request{"GET", collection_path(collection, collection.ns.empty())};
  if (!selectors.labels.empty()) request.query.emplace_back("labelSelector", selectors.labels);
  if (!selectors.fields.empty()) request.query.emplace_back("fieldSelector", selectors.fields);
  std::vector<Value> items = std::move(expect_success(request).at("items").edit_items());
  for (Value& item : items) {
    item.set("apiVersion", collection.api_version).set("kind", collection.kind);
  }
  return items;
}

Value Api::create(const Value& object) {
  return expect_success({"POST", collection_path(Ref::of(object)), {}, object});
}

Value Api::update(const Value& object) {
  return expect_success({"PUT", object_path(Ref::of(object)), {}, object});
}

Value Api::apply(const Value& object, const std::string& manager, bool force) {
  const Parameters query = {{"fieldManager", manager}, {"force", force ? "true" : "false"}};
  return expect_success({"PATCH", object_path(Ref::of(object)), query, object, apply_patch_type});
}

Value Api::patch(const Ref& ref, const Value& changes) {
  return expect_success({"PATCH", object_path(ref), {}, changes, merge_patch_type});
}

Value Api::patch_status(const Ref& ref, const Value& status) {
  const Value changes = Value::map({{"status", status}});
  return expect_success({"PATCH", object_path(ref) + "/status", {}, changes, merge_patch_type});
}

bool Api::remove(const Ref& ref, std::optional<int> grace_seconds, const std::string& propagation) {
  ApiRequest request{"DELETE", object_path(ref)};
  if (grace_seconds) request.query = {{"gracePeriodSeconds", std::to_string(*grace_seconds)}};
  if (!propagation.empty()) request.query.emplace_back("propagationPolicy", propagation);
  ApiReply reply = send(request);
  if (reply.status == 404) return false;
  body_or_throw(std::move(reply));
  return true;
}

void Api::evict(const std::string& ns, const std::string& pod) {
  const Value eviction = Value::map({{"apiVersion", "policy/v1"},
                                     {"kind", "Eviction"},
                                     {"metadata", Value::map({{"name", pod}, {"namespace", ns}})}});
  expect_success({"POST", object_path({"v1", "Pod", ns, pod}) + "/eviction", {}, eviction});
}

bool Api::knows(const std::string& api_version, const std::string& kind) {
  // A CRD may have been deleted since it was last seen.
  resources_.erase({api_version, kind});
  return discover(api_version, kind) != nullptr;
}

const Api::Resource* Api::discover(const std::string& api_version, const std::string& kind) {
  if (!resources_.contains({api_version, kind})) {
    ApiReply reply = send({"GET", group_path(api_version)});
    if (reply.status == 404) return nullptr;
    const Value served = body_or_throw(std::move(reply));
    for (const Value& resource : served["resources"].items()) {
      const std::string& name = resource["name"].text();
      if (contains(name, "/")) continue;
      const bool has_status = std::ranges::any_of(served["resources"].items(),
                                                  [status = name + "/status"](const Value& other) {
                                                    return other["name"].text() == status;
                                                  });
      resources_[{api_version, resource["kind"].text()}] = {name, resource["namespaced"].is_true(),
                                                            has_status};
    }
  }
  const auto found = resources_.find({api_version, kind});
  return found == resources_.end() ? nullptr : &found->second;
}

std::string Api::collection_path(const Ref& ref, bool across_namespaces) {
  const Resource* resource = discover(ref.api_version, ref.kind);
  if (resource == nullptr) {
    throw ApiError(
        404, "NoKindMatch",
        fmt::format(R"(no matches for kind "{}" in version "{}")", ref.kind, ref.api_version));
  }
  std::string path = group_path(ref.api_version);
  if (resource->is_namespaced && !across_namespaces) {
    path += "/namespaces/" + percent_encode(ref.ns.empty() ? "default" : ref.ns);
  }
  return path + "/" + resource->plural;
}

std::string Api::object_path(const Ref& ref) {
  if (ref.name.empty()) throw ApiError(400, "BadRequest", "resource name may not be empty");
  return collection_path(ref) + "/" + percent_encode(ref.name);
}

Value Api::expect_success(const ApiRequest& request) { return body_or_throw(send(request)); }

}  // namespace slipway::lab::kube
