#include "clients/proxmox/api.hpp"

#include <fmt/core.h>

#include "base/json.hpp"
#include "base/random.hpp"
#include "base/text.hpp"

namespace slipway::proxmox {
namespace {

std::string error_text(const HttpResponse& response) {
  const Value reply = try_parse_json(response.body);
  std::vector<std::string> parts;
  for (const Value::Entry& error : reply["errors"].entries()) {
    parts.push_back(fmt::format("{}: {}", error.key, trim(error.value.text())));
  }
  if (!parts.empty()) return join(parts, "; ");
  // Before 8.4 the text is only in the status line.
  return reply["message"].is_string() ? reply["message"].text() : response.reason;
}

}  // namespace

Api::Api(HttpTransport& transport, Connection connection)
    : transport_(transport), connection_(std::move(connection)) {
  std::string_view token = trim(connection_.token.reveal());
  if (constexpr std::string_view scheme = "PVEAPIToken="; token.starts_with(scheme)) {
    token.remove_prefix(scheme.size());
  }
  const std::size_t equals = token.find('=', token.find('!', token.find('@')));
  if (equals == std::string_view::npos || equals + 1 == token.size()) {
    throw Error(ErrorKind::bad_input,
                "the Proxmox token does not have the form user@realm!name=secret",
                "join the token's ID and its secret with `=`; in a shell, use single quotes");
  }
  token_id_ = token.substr(0, equals);
  connection_.token = Secret(std::string(token));
}

Value Api::get(const std::string& path, const Parameters& parameters) {
  return call("GET", path, parameters);
}

Value Api::post(const std::string& path, const Parameters& parameters) {
  return call("POST", path, parameters);
}

Value Api::put(const std::string& path, const Parameters& parameters) {
  return call("PUT", path, parameters);
}

Value Api::remove(const std::string& path, const Parameters& parameters) {
  return call("DELETE", path, parameters);
}

Value Api::upload(const std::string& path, const Upload& file) {
  if (file.name.find_first_of("\"\r\n") != std::string::npos) {
    throw Error(fmt::format("Proxmox cannot take a file named {}", printable(file.name)));
  }
  // pveproxy's parser needs exactly these headers, in this order, and an unquoted boundary.
  const std::string boundary = "slipway" + random_text(32);
  HttpRequest request{.method = "POST"};
  request.headers = {{"Content-Type", "multipart/form-data; boundary=" + boundary}};
  request.body = fmt::format(
      "--{0}\r\nContent-Disposition: form-data; name=\"content\"\r\n\r\n{1}\r\n"
      "--{0}\r\nContent-Disposition: form-data; name=\"filename\"; filename=\"{2}\"\r\n"
      "Content-Type: application/octet-stream\r\n\r\n{3}",
      boundary, file.content, file.name, file.bytes.reveal());
  request.body_file = file.path;
  request.body_tail = fmt::format("\r\n--{}--\r\n", boundary);
  request.timeout = 2min;
  request.on_progress = file.on_progress;
  return send(std::move(request), path, "");
}

Value Api::call(const std::string& method, const std::string& path, const Parameters& parameters) {
  HttpRequest request{.method = method};
  const std::string encoded = encode_parameters(parameters);
  if (method == "GET" || method == "DELETE") {
    return send(std::move(request), path, encoded.empty() ? "" : "?" + encoded);
  }
  request.headers = {{"Content-Type", "application/x-www-form-urlencoded"}};
  request.body = encoded;
  return send(std::move(request), path, "");
}

Value Api::send(HttpRequest request, const std::string& path, const std::string& query) {
  request.headers.emplace_back("Authorization", "PVEAPIToken=" + connection_.token.reveal());
  request.tls = connection_.tls;
  const std::string context = fmt::format("{} {}", request.method, path);
  const std::size_t first = preferred_;
  std::vector<std::string> failures;
  for (std::size_t tried = 0; tried < connection_.endpoints.size(); ++tried) {
    const std::size_t index = (first + tried) % connection_.endpoints.size();
    request.url = connection_.endpoints[index] + "/api2/json" + path + query;
    try {
      const HttpResponse response = transport_.send(request);
      preferred_ = index;
      return read_reply(response, context);
    } catch (const TransportError& error) {
      if (error.cause() == TransportError::Cause::untrusted) throw;
      if (error.cause() == TransportError::Cause::interrupted && request.method != "GET") {
        throw ApiError(ApiError::Cause::no_answer, context + ": " + error.what());
      }
      failures.emplace_back(error.what());
    }
  }
  throw Error(ErrorKind::transient, "Proxmox does not answer: " + join(failures, "; "),
              "check proxmox.endpoint, and that this machine can reach it");
}

Value Api::read_reply(const HttpResponse& response, const std::string& context) const {
  if (response.status == 401) {
    throw Error(fmt::format("Proxmox does not accept the token {}", printable(token_id_)),
                "check its secret, and that neither the token nor its user has expired");
  }
  if (response.status != 200) {
    throw ApiError(fmt::format("Proxmox answered {} to {}", response.status, context),
                   response.status, error_text(response));
  }
  Value reply = try_parse_json(response.body);
  if (!reply.contains("data")) {
    throw Error(fmt::format("the answer to {} is not Proxmox's JSON", context),
                "check that proxmox.endpoint is the Proxmox API, usually on port 8006");
  }
  return std::move(reply.at("data"));
}

}  // namespace slipway::proxmox
