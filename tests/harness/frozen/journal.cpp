#include "tests/harness/frozen/journal.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/encoding.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "clients/s3/bucket.hpp"
#include "tests/harness/writes.hpp"

namespace slipway::test {
namespace {

/// A simulator that has become slower may need this long to be ready for the next write.
constexpr Duration patience = 2min;
/// A wait ended at the first of many quick polls that saw a node boot or a Job finish. Sent with no
/// such look, the next write must come well after that.
constexpr int slowdown = 10;
constexpr Duration longest_stretch = 6s;

std::string placeholder(const std::string& variable) { return "${" + variable + "}"; }

/// Conditions hold only on the site that they were read from.
std::string without_conditions(const HttpRequest& request) {
  if (contains(find_header(request.headers, "Content-Type"), "x-www-form-urlencoded")) {
    Parameters form = decode_parameters(request.body);
    std::erase_if(form, [](const auto& field) { return field.first == "digest"; });
    return encode_parameters(form);
  }
  Value body = try_parse_json(request.body);
  if (!body.is_map()) return request.body;
  body.erase("preconditions");
  if (Value* metadata = body.find("metadata"); metadata != nullptr && metadata->is_map()) {
    metadata->erase("resourceVersion");
    metadata->erase("uid");
  }
  return to_json(body);
}

TlsSettings tls_of(const Value& journal, const Value& step) {
  const Value& tls = journal["tls"][static_cast<std::size_t>(step["tls"].as_int())];
  return {.ca = tls["ca"].text(),
          .insecure = tls["insecure"].is_true(),
          .client_certificate = tls["certificate"].text(),
          .client_key = Secret(tls["key"].text())};
}

/// Signatures are for keys and a time that have gone, so the client makes new ones.
void replay_in_bucket(const HttpRequest& request, const lab::S3Plan& store, World& world) {
  const std::string path = percent_decode(Url::parse(request.url).value().path).substr(1);
  const std::size_t slash = path.find('/');
  // A bucket comes with its first object.
  if (slash == std::string::npos) return;
  s3::Bucket bucket({store.url, store.region, {Secret(store.access_key), Secret(store.secret_key)}},
                    path.substr(0, slash), world.site(), world.clock());
  if (request.method == "DELETE") {
    bucket.remove(path.substr(slash + 1));
  } else {
    bucket.put(path.substr(slash + 1), request.body);
  }
}

void replay_http(const Value& step, const TlsSettings& tls, World& world) {
  HttpRequest request{.method = step["method"].text(),
                      .url = step["url"].text(),
                      .body = step["body"].text() + base64_decode(step["bytes"].text()).value(),
                      .tls = tls};
  for (const lab::S3Plan& store : world.scenario().s3) {
    if (request.url.starts_with(store.url)) return replay_in_bucket(request, store, world);
  }
  for (const Value::Entry& header : step["headers"].entries()) {
    std::string text = header.value.text();
    for (const auto& [variable, secret] : world.scenario().environment)
      text = replace_all(text, placeholder(variable), secret);
    request.headers.emplace_back(header.key, text);
  }
  const HttpResponse response = world.site().send(request);
  // Pods get other names each time.
  if (response.status == 404 && contains(request.url, "/pods/")) return;
  if (!response.ok())
    throw Error(fmt::format("{} {} {}", response.status, response.reason, response.body));
  if (const Value& minted = step["minted"]; !minted.is_null())
    world.proxmox().set_token_secret(minted["full-tokenid"].text(), minted["value"].text());
}

void replay_rpc(const Value& step, const TlsSettings& tls, World& world) {
  RpcRequest request{.host = step["host"].text(),
                     .port = static_cast<int>(step["port"].as_int()),
                     .method = step["method"].text(),
                     .messages = {},
                     .tls = tls};
  for (const Value& message : step["messages"].items())
    request.messages.push_back(base64_decode(message.text()).value());
  for (const Value::Entry& entry : step["metadata"].entries())
    request.metadata.emplace(entry.key, entry.value.text());
  const RpcResponse response = world.site().call(request);
  if (response.code != RpcCode::ok) throw Error(response.error);
}

void replay_step(const Value& step, const TlsSettings& tls, World& world) {
  for (Duration waited = 0s;; waited += 1s) {
    try {
      return step.contains("url") ? replay_http(step, tls, world) : replay_rpc(step, tls, world);
    } catch (const Error& error) {
      if (waited >= patience) {
        throw Error(fmt::format("the site now refuses {} {}: {}", step["method"].text(),
                                step["url"].text(), error.what()));
      }
    }
    world.pass(1s);
  }
}

}  // namespace

Journal::Journal(World& world) : world_(world) {
  value_.set("start", format_time(world.clock().now() - world.clock().elapsed()));
  // What a new site would draw afresh, and slipway tells one template from another by.
  for (const lab::proxmox::VmView& vm : world.proxmox().vms()) {
    for (const auto& [key, text] : vm.config) {
      if (vm.is_template && is_one_of(key, {"meta", "smbios1", "vmgenid"}))
        value_.at("templates").at(std::to_string(vm.vmid)).set(key, text);
    }
  }
}

HttpResponse Journal::send(const HttpRequest& request) {
  HttpResponse response = world_.site().send(request);
  if (!response.ok() || contains(request.url, "dryRun=")) return response;
  if (!request.tls.client_certificate.empty())
    administrators_[Url::parse(request.url).value().origin()] = request.tls;
  const Value reply = try_parse_json(response.body);
  if (!is_one_of(request.method, {"GET", "HEAD"})) {
    Value& step = add_request(request);
    if (reply["data"].contains("full-tokenid")) step.set("minted", reply["data"]);
  } else if (reply["type"] == "kubernetes.io/service-account-token" &&
             reply["data"].contains("token") &&
             account_tokens_.insert(reply["data"]["token"].text()).second) {
    // The cluster drew this token, and slipway hands it on.
    add_request({.method = "PATCH",
                 .url = request.url,
                 .headers = {{"Content-Type", "application/merge-patch+json"}},
                 .body = to_json(Value::map({{"data", reply["data"]}})),
                 .tls = request.tls});
  }
  return response;
}

RpcResponse Journal::call(const RpcRequest& request) {
  RpcResponse response = world_.site().call(request);
  if (response.code != RpcCode::ok || !is_write("POST", request.method)) return response;
  const std::size_t tls = number_of(request.tls);
  Value& step = add_step(request.method);
  step.set("host", request.host).set("port", request.port).set("tls", tls);
  for (const std::string& message : request.messages)
    step.at("messages").push(base64_encode(message));
  for (const auto& [key, text] : request.metadata) step.at("metadata").set(key, text);
  return response;
}

Value Journal::to_value() const {
  return Value(value_).set("end", world_.clock().elapsed().count());
}

Value& Journal::add_step(const std::string& method) {
  return value_.at("steps").edit_items().emplace_back(
      Value::map({{"at", world_.clock().elapsed().count()}, {"method", method}}));
}

Value& Journal::add_request(const HttpRequest& request) {
  // A pod's token is good only in the cluster that signed it.
  const auto administrator = administrators_.find(Url::parse(request.url).value().origin());
  const bool is_to_cluster = administrator != administrators_.end();
  const std::size_t tls = number_of(is_to_cluster ? administrator->second : request.tls);
  Value& step = add_step(request.method).set("url", request.url).set("tls", tls);
  for (const auto& [name, sent] : request.headers) {
    if (is_to_cluster && name == "Authorization") continue;
    std::string text = sent;
    for (const auto& [variable, secret] : world_.scenario().environment)
      text = replace_all(text, secret, placeholder(variable));
    step.at("headers").set(name, text);
  }
  if (!contains(find_header(request.headers, "Content-Type"), "multipart/"))
    return step.set("body", without_conditions(request));
  const std::string file = request.body_file.empty() ? "" : read_file(request.body_file);
  return step.set("bytes", base64_encode(request.body + file + request.body_tail));
}

std::size_t Journal::number_of(const TlsSettings& tls) {
  const Value entry = Value::map({{"ca", tls.ca},
                                  {"insecure", tls.insecure},
                                  {"certificate", tls.client_certificate},
                                  {"key", tls.client_key.reveal()}});
  std::vector<Value>& all = value_.at("tls").edit_items();
  const auto number = static_cast<std::size_t>(std::ranges::find(all, entry) - all.begin());
  if (number == all.size()) all.push_back(entry);
  return number;
}

void replay(const Value& journal, World& world) {
  for (const Value::Entry& vm : journal["templates"].entries()) {
    for (const Value::Entry& setting : vm.value.entries())
      world.proxmox().set_config(std::stoi(vm.key), setting.key, setting.value.text());
  }
  Duration reached = 0s;
  const auto pass_until = [&](const Value& time) {
    const Duration gap = Duration(time.as_int()) - reached;
    reached += gap;
    world.pass(std::max(gap, std::min(gap * slowdown, longest_stretch)));
  };
  for (const Value& step : journal["steps"].items()) {
    pass_until(step["at"]);
    replay_step(step, tls_of(journal, step), world);
  }
  pass_until(journal["end"]);
  world.pass(longest_stretch);
}

}  // namespace slipway::test
