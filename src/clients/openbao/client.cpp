#include "clients/openbao/client.hpp"

#include <fmt/core.h>

#include "base/encoding.hpp"
#include "base/http_retry.hpp"
#include "base/json.hpp"
#include "base/masking.hpp"
#include "base/text.hpp"

namespace slipway::openbao {
namespace {

std::string encode_path(const std::string& path) {
  std::string encoded;
  for (const std::string& part : split(path, '/')) {
    if (part == "." || part == "..") {
      throw Error(ErrorKind::bad_input,
                  fmt::format(R"(the OpenBao path {} holds "{}")", printable(path), part),
                  "write the whole path under the mount");
    }
    if (!part.empty()) encoded += "/" + percent_encode(part);
  }
  return encoded;
}

/// A 404 also stands for a missing mount, a path of the wrong KV version, and a proxy's own page.
bool says_missing(const HttpResponse& response) {
  if (response.status != 404) return false;
  const Value reply = try_parse_json(response.body);
  const bool is_deleted_version = reply["data"]["metadata"].is_map();
  return is_deleted_version || (reply["errors"].is_list() && reply["errors"].empty());
}

/// A proxy's login page comes with a 200.
bool has_succeeded(const HttpResponse& response) {
  return response.ok() && (response.status == 204 || try_parse_json(response.body).is_map());
}

/// The server puts a list of errors on several lines.
std::string cause_of(const HttpResponse& response) {
  const Value reply = try_parse_json(response.body);
  std::vector<std::string> lines;
  for (const char* key : {"errors", "warnings"}) {
    for (const std::string& line : split(join(reply[key].to_strings(), "\n"), '\n')) {
      const std::string_view text = trim(line);
      if (text.empty() || text.ends_with(" occurred:")) continue;
      lines.emplace_back(text.substr(text.starts_with("* ") ? 2 : 0));
    }
  }
  return lines.empty() ? fmt::format("unexpected reply (HTTP {})", response.status)
                       : printable(mask_credentials(join(lines, "; ")));
}

}  // namespace

Client::Client(Settings settings, HttpTransport& http, Clock& clock)
    : settings_(std::move(settings)), http_(http), clock_(clock) {}

std::optional<Value> Client::get(const std::string& path) {
  const HttpResponse response = send("GET", path);
  if (says_missing(response)) return std::nullopt;
  const Value reply = try_parse_json(response.body);
  if (!response.ok() || !reply["data"].is_map()) fail("read", path, response);
  return reply["data"];
}

void Client::put(const std::string& path, const Value& body) {
  const HttpResponse response = send("POST", path, body);
  if (!has_succeeded(response)) fail("write", path, response);
}

void Client::remove(const std::string& path) {
  const HttpResponse response = send("DELETE", path);
  if (!has_succeeded(response) && !says_missing(response)) fail("delete", path, response);
}

std::vector<std::string> Client::capabilities(const std::string& path) {
  const std::string call = "sys/capabilities-self";
  const HttpResponse response = send("POST", call, Value::map({{"paths", Value::list({path})}}));
  const Value granted = try_parse_json(response.body)["data"]["capabilities"];
  if (!response.ok() || !granted.is_list()) fail("ask", call, response);
  return granted.to_strings();
}

int Client::kv_version() {
  if (kv_version_ != 0) return kv_version_;
  const std::string path = "sys/internal/ui/mounts/" + settings_.mount;
  const HttpResponse response = send("GET", path);
  // A bad token gets the same 403 as a missing mount.
  if (response.status == 403 && send("GET", "auth/token/lookup-self").ok()) {
    throw Error(fmt::format(R"(OpenBao at {} has no mount "{}" that this token may use)",
                            settings_.address, settings_.mount),
                "check secrets.openbao.mount and the token's policies");
  }
  const Value mount = try_parse_json(response.body)["data"];
  if (!response.ok() || !mount.is_map()) fail("read", path, response);
  if (!is_one_of(mount["type"].text(), {"kv", "generic"}) ||
      encode_path(mount["path"].text()) != encode_path(settings_.mount)) {
    throw Error(fmt::format(R"("{}" is not a KV mount of OpenBao at {}: {} is a {} engine)",
                            settings_.mount, settings_.address, printable(mount["path"].text()),
                            printable(mount["type"].text())),
                "set secrets.openbao.mount to the path at which a KV engine is mounted");
  }
  return kv_version_ = mount["options"]["version"].text() == "2" ? 2 : 1;
}

std::string Client::data_path(const std::string& secret) {
  return settings_.mount + (kv_version() == 2 ? "/data/" : "/") + secret;
}

std::string Client::metadata_path(const std::string& secret) {
  return settings_.mount + (kv_version() == 2 ? "/metadata/" : "/") + secret;
}

std::optional<Value> Client::read_secret(const std::string& secret) {
  auto data = get(data_path(secret));
  if (!data || kv_version() == 1) return data;
  if (!(*data)["data"].is_map()) fail("read", data_path(secret), {});
  return (*data)["data"];
}

void Client::write_secret(const std::string& secret, const Value& data) {
  if (kv_version() == 1) {
    put(data_path(secret), data);
    return;
  }
  // A mount may demand check-and-set. A deleted secret's 404 still tells its version.
  const Value current = try_parse_json(send("GET", data_path(secret)).body)["data"]["metadata"];
  const Value options = Value::map({{"cas", current["version"].to_int().value_or(0)}});
  put(data_path(secret), Value::map({{"data", data}, {"options", options}}));
}

HttpResponse Client::send(const std::string& method, const std::string& path, const Value& body) {
  HttpRequest request{.method = method,
                      .url = settings_.address + "/v1" + encode_path(path),
                      .headers = {{"X-Vault-Token", settings_.token.reveal()}},
                      .tls = settings_.tls};
  if (!settings_.namespace_name.empty()) {
    request.headers.emplace_back("X-Vault-Namespace", settings_.namespace_name);
  }
  if (!body.is_null()) {
    request.headers.emplace_back("Content-Type", "application/json");
    request.body = to_json(body);
  }
  return send_with_retries(http_, clock_, request);
}

void Client::fail(const std::string& verb, const std::string& path,
                  const HttpResponse& response) const {
  const std::string cause = cause_of(response);
  ErrorKind kind = kind_of_status(response.status);
  std::string hint = "check secrets.openbao.address and the server's log";
  if (response.status == 403) {
    hint = "check that secrets.openbao.token is valid, and that its policies allow that path";
  } else if (contains(cause, "is sealed")) {
    hint = "unseal it, then run the command again";
  } else if (response.status == 307) {
    hint = "this is a standby: set secrets.openbao.address to the active node or a load balancer";
  } else if (response.status == 412 || contains(cause, "check-and-set parameter did not match") ||
             contains(cause, "Upgrading from non-versioned")) {
    kind = ErrorKind::transient;
  }
  throw Error(kind,
              fmt::format("cannot {} {} in OpenBao at {}: {}", verb, printable(path),
                          settings_.address, cause),
              hint);
}

}  // namespace slipway::openbao
