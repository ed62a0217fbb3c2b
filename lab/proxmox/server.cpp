// The web server's part: who is calling, and how answers and errors look on the wire.

#include <fnmatch.h>

#include "base/encoding.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "lab/proxmox/call.hpp"
#include "lab/proxmox/request_body.hpp"

namespace slipway::lab::proxmox {
namespace {

constexpr std::string_view api_root = "/api2/json";

bool is_usable(const Cluster& cluster, const Settings& fields) {
  const std::int64_t expiry = number_or(fields, "expire", 0);
  return value_or(fields, "enable") != "0" && (expiry == 0 || expiry >= cluster.unix_time());
}

bool is_active_user(const Cluster& cluster, const std::string& id) {
  const auto user = cluster.access.users.find(id);
  return user != cluster.access.users.end() && is_usable(cluster, user->second.fields);
}

std::string ticket_user(const Cluster& cluster, const HttpRequest& request,
                        const std::string& ticket) {
  const auto found = cluster.access.tickets.find(ticket);
  if (found == cluster.access.tickets.end() || !is_active_user(cluster, found->second.user) ||
      cluster.clock.elapsed() - found->second.issued_at > durations::ticket_lifetime) {
    throw HttpRefusal(401, "Authentication failed!");
  }
  if (request.method != "GET" &&
      find_header(request.headers, "CSRFPreventionToken") != found->second.csrf_token) {
    throw HttpRefusal(401, "Permission denied - invalid csrf token");
  }
  return found->second.user;
}

std::string authenticate(const Cluster& cluster, const HttpRequest& request) {
  for (const std::string& part : split(find_header(request.headers, "Cookie"), ';')) {
    const std::string_view cookie = trim(part);
    if (!cookie.starts_with("PVEAuthCookie=")) continue;
    return ticket_user(cluster, request, percent_decode(replace_all(cookie.substr(14), "\"", "")));
  }
  const std::string header = find_header(request.headers, "Authorization");
  if (!header.starts_with("PVEAPIToken=") && !header.starts_with("PVEAPIToken ")) {
    throw HttpRefusal(401, "No ticket");
  }
  const std::string credential = percent_decode(header.substr(12));
  std::string id = credential.substr(0, credential.rfind('='));
  const auto token = cluster.access.tokens.find(id);
  if (token == cluster.access.tokens.end() || credential != id + "=" + token->second.secret ||
      !is_usable(cluster, token->second.fields) || !is_active_user(cluster, owner_of(id))) {
    throw HttpRefusal(401, "Authentication failed!");
  }
  return id;
}

HttpResponse json_reply(int status, const std::string& reason, const Value& body) {
  return {status, reason, {{"Content-Type", "application/json;charset=UTF-8"}}, to_json(body)};
}

HttpResponse error_reply(const ApiError& error) {
  const std::string text = error.what();
  const std::string reason = text.substr(0, text.find('\n'));
  if (error.status >= 595) return {error.status, reason};
  Value body =
      Value::map({{"data", nullptr}, {"message", error.status == 501 ? text : text + "\n"}});
  for (const auto& [key, problem] : error.errors) body.at("errors").set(key, problem);
  return json_reply(error.status, reason, body);
}

std::optional<RequestFault> pick_fault(Cluster& cluster, const std::string& method,
                                       const std::string& path) {
  for (RequestFault& fault : cluster.faults.requests) {
    if ((fault.method.empty() || fault.method == method) &&
        fnmatch(fault.path.c_str(), path.c_str(), 0) == 0 && strikes(fault)) {
      return fault;
    }
  }
  return std::nullopt;
}

/// pveproxy holds back its refusal of an upload for 3 s without reading on, and drops the
/// connection when its buffer fills.
void drop_refused_upload(const Call& call, const HttpRequest& request, const std::string& path) {
  constexpr Bytes read_buffer = 64 * kib;
  if (request.method != "POST" || fnmatch("/nodes/*/storage/*/upload", path.c_str(), 0) != 0)
    return;
  const bool is_large = std::ssize(request.body) > read_buffer || !request.body_file.empty();
  if (is_large && !call.may("/storage/" + split(path, '/').at(4), "Datastore.AllocateTemplate"))
    throw TransportError(TransportError::Cause::interrupted, "Empty reply from server");
}

HttpResponse answer(Call& call, const HttpRequest& request, const std::string& path,
                    const std::string& query) {
  try {
    check_framing(request);
    if (request.method != "POST" || path != "/access/ticket") {
      call.user = authenticate(call.cluster, request);
    }
    drop_refused_upload(call, request, path);
    RequestBody body = read_body(request, query);
    call.parameters = std::move(body.parameters);
    call.upload = std::move(body.upload);
    Value data = dispatch(call, request.method, path);
    return json_reply(200, "OK", call.extras.set("data", std::move(data)));
  } catch (const HttpRefusal& refusal) {
    return {refusal.status, refusal.what(), {}, refusal.status == 401 ? "" : refusal.what()};
  } catch (const ApiError& error) {
    return error_reply(error);
  }
}

HttpResponse answer_or_fault(Call& call, const HttpRequest& request) {
  std::string target = request.url;
  if (const std::size_t scheme = target.find("://"); !target.starts_with('/')) {
    target.erase(0, target.find('/', scheme + 3));
  }
  if (request.url.starts_with("http://")) {
    const bool is_get = request.method == "GET";
    return {is_get ? 301 : 308,
            is_get ? "Moved Permanently" : "Permanent Redirect",
            {{"Location", "https" + request.url.substr(4)}}};
  }
  const std::size_t mark = target.find('?');
  const std::string query = mark == std::string::npos ? "" : target.substr(mark + 1);
  std::string path = percent_decode(target.substr(0, mark));
  if (!(path + "/").starts_with(std::string(api_root) + "/")) {
    return {500, "no such file '" + printable(path) + "'"};
  }
  path.erase(0, api_root.size());
  const auto fault = pick_fault(call.cluster, request.method, path);
  if (fault && fault->effect == RequestFault::Effect::refuse) {
    return error_reply(ApiError(fault->status, fault->reason));
  }
  HttpResponse response = answer(call, request, path, query);
  return fault ? error_reply(ApiError(596, "Connection timed out")) : response;
}

}  // namespace

HttpResponse serve(Cluster& cluster, const std::string& connected_host,
                   const HttpRequest& request) {
  Call call{.cluster = cluster, .connected_host = connected_host, .node = connected_host};
  HttpResponse response = answer_or_fault(call, request);
  response.headers.emplace_back("Server", "pve-api-daemon/3.0");
  if (response.status >= 400 || call.upload) response.headers.emplace_back("Connection", "close");
  return response;
}

}  // namespace slipway::lab::proxmox
