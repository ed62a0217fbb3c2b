#include "lab/services/vault.hpp"

#include <fmt/core.h>

#include "base/encoding.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "lab/process/tools.hpp"

namespace slipway::lab {

// Development mode would be shorter, but it makes its own certificate, prints its unseal key only
// to the console and opens a second port.
Vault::Vault(VaultOptions options) : Service(options.listen), options_(std::move(options)) {
  Value listener = Value::map({{"address", listen_address()}});
  if (options_.listen.tls) {
    listener.set("tls_cert_file", folder() / "certs/public.crt");
    listener.set("tls_key_file", folder() / "certs/private.key");
  } else {
    listener.set("tls_disable", true);
  }
  write_file(folder() / "config.json",
             to_json(Value::map({{"storage", Value::map({{"inmem", Value::map()}})},
                                 {"listener", Value::map({{"tcp", listener}})},
                                 {"api_addr", origin()},
                                 {"disable_clustering", true},
                                 {"disable_mlock", true}})));
  start({.arguments = {find_tool("vault"), "server", "-config", folder() / "config.json"},
         // Without the second, a library in Vault starts a D-Bus daemon that outlives it.
         .environment = {{"CHECKPOINT_DISABLE", "1"},
                         {"DBUS_SESSION_BUS_ADDRESS", "disabled:"},
                         {"AWS_EC2_METADATA_DISABLED", "true"}}},
        "/v1/sys/init");

  const Value keys =
      call("PUT", "sys/init", Value::map({{"secret_shares", 1}, {"secret_threshold", 1}}));
  root_token_ = keys["root_token"].as_text();
  unseal_key_ = keys["keys"][0].as_text();
  unseal();
  call("POST", "auth/token/create-orphan",
       Value::map({{"id", options_.token}, {"policies", Value::list({"root"})}}));
  for (const auto& [name, version] : options_.mounts) mount(name, version);
}

HttpResponse Vault::request(const std::string& method, const std::string& path, const Value& body) {
  HttpRequest request{.method = method, .url = "/v1/" + path};
  if (!root_token_.empty()) request.headers.emplace_back("X-Vault-Token", root_token_);
  if (!body.is_null()) request.body = to_json(body);
  return send(request);
}

Value Vault::call(const std::string& method, const std::string& path, const Value& body) {
  const HttpResponse response = request(method, path, body);
  Value reply = try_parse_json(response.body);
  if (!response.ok()) {
    throw Error(fmt::format("Vault answered {} {} with {}: {}", method, path, response.status,
                            printable(join(reply["errors"].to_strings(), "; "))));
  }
  return reply;
}

void Vault::mount(const std::string& name, int version) {
  call("POST", "sys/mounts/" + name,
       Value::map(
           {{"type", "kv"}, {"options", Value::map({{"version", std::to_string(version)}})}}));
  if (version == 1) return;
  // A new versioned mount refuses requests while it sets itself up in the background.
  constexpr int attempts = 500;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    if (request("GET", name + "/config", {}).ok()) return;
    SystemClock().sleep(20ms);
  }
  call("GET", name + "/config");
}

void Vault::put(const std::string& mount, const std::string& path, const Value& data) {
  const std::string encoded = replace_all(percent_encode(path), "%2F", "/");
  if (options_.mounts.at(mount) == 1) {
    call("POST", mount + "/" + encoded, data);
  } else {
    call("POST", mount + "/data/" + encoded, Value::map({{"data", data}}));
  }
}

void Vault::seal() {
  if (!call("GET", "sys/seal-status")["sealed"].is_true()) call("PUT", "sys/seal");
}

void Vault::unseal() {
  call("PUT", "sys/unseal", Value::map({{"key", unseal_key_}}));
  await("/v1/sys/health");
}

}  // namespace slipway::lab
