#include "tests/hostile/spoiling.hpp"

#include "base/json.hpp"
#include "base/text.hpp"
#include "base/url.hpp"
#include "fuzz/tree_parts.hpp"

namespace slipway::test {
namespace {

constexpr const char* web_page = "<!DOCTYPE html><html><body>\x1b[2JPlease log in</body></html>";

/// The list or map that a reply is about, inside whatever its server wraps it in.
std::function<void(HttpResponse&)> with_content(const Value& content) {
  return [content](HttpResponse& response) {
    Value reply = try_parse_json(response.body);
    Value* part = &reply;
    for (const char* key : {"data", "items", "resources", "groups"}) {
      if (reply.contains(key) && !reply.contains("uid") && reply["metadata"]["name"].is_null()) {
        part = reply.find(key);
      }
    }
    *part = content;
    response.status = 200;
    response.body = to_json(reply);
  };
}

}  // namespace

const std::map<std::string, std::function<void(HttpResponse&)>>& http_spoilers() {
  static const std::map<std::string, std::function<void(HttpResponse&)>> spoilers = {
      {"cut short", [](HttpResponse& reply) { reply.body.resize(reply.body.size() / 2); }},
      {"empty", [](HttpResponse& reply) { reply = {}; }},
      {"a web page", [](HttpResponse& reply) { reply = {.body = web_page}; }},
      {"a proxy's 404", [](HttpResponse& reply) { reply = {404, "Not Found", {}, web_page}; }},
      {"an empty map", [](HttpResponse& reply) { reply = {.body = "{}"}; }},
      {"nested without end", [](HttpResponse& reply) { reply.body.assign(100'000, '['); }},
      {"null", with_content({})},
      {"a huge number", with_content(1e300)},
      {"a list of the wrong things", with_content(Value::list({7, Value(), Value::map()}))},
  };
  return spoilers;
}

const std::map<std::string, std::function<void(RpcResponse&)>>& rpc_spoilers() {
  static const std::map<std::string, std::function<void(RpcResponse&)>> spoilers = {
      {"cut short",
       [](RpcResponse& reply) {
         if (reply.messages.empty()) reply.messages.emplace_back("\n\x05");
         for (std::string& message : reply.messages) message.resize(message.size() / 2);
       }},
      {"an empty message", [](RpcResponse& reply) { reply = {.messages = {""}}; }},
      {"an empty item", [](RpcResponse& reply) { reply = {.messages = {{'\n', '\0'}}}; }},
      {"a web page", [](RpcResponse& reply) { reply = {.messages = {web_page}}; }},
      {"an unknown code", [](RpcResponse& reply) { reply = {RpcCode::data_loss, web_page}; }},
  };
  return spoilers;
}

void spoil_a_part(std::string& body, std::mt19937& random) {
  Value reply = try_parse_json(body);
  if (reply.is_null()) {
    if (!body.empty()) body[random() % body.size()] = static_cast<char>(random());
    return;
  }
  const std::vector<Value*> parts = fuzz::parts_of(reply);
  *parts[random() % parts.size()] = fuzz::odd_values()[random() % fuzz::odd_values().size()];
  body = to_json(reply);
}

std::string kind_of_call(const HttpRequest& request) {
  const Url url = Url::parse(request.url).value();
  std::vector<std::string> parts = split(url.path, '/');
  for (std::string& part : parts) {
    if (part.size() > 2 && part != "api2" && !part.starts_with("v1") &&
        part.find_first_of("0123456789") != std::string::npos && !contains(part, "k8s")) {
      part = "*";
    }
  }
  return request.method + " :" + std::to_string(url.port) + join(parts, "/");
}

std::string kind_of_call(const RpcRequest& request) {
  const bool names_resource = request.method.starts_with("/cosi.");
  return request.method + (names_resource ? printable(request.messages.front()) : "");
}

}  // namespace slipway::test
