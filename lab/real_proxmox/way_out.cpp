#include "lab/real_proxmox/way_out.hpp"

#include <csignal>

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "lab/process/http_client.hpp"
#include "lab/server/http_server.hpp"

namespace slipway::lab::real_proxmox {
namespace {

/// Longer than any limit of pveproxy's or of a client's, so that those are what a client meets.
constexpr Duration relay_timeout = 10min;

/// Each side of a relay frames its own messages.
void drop_framing(Headers& headers) {
  std::erase_if(headers, [](const auto& header) {
    return is_one_of(to_lower(header.first), {"accept-encoding", "connection", "content-length",
                                              "expect", "host", "transfer-encoding"});
  });
}

HttpResponse pass_to(HttpClient& client, const std::string& origin, HttpRequest request) {
  const Url url = Url::parse(request.url).value();
  request.url = origin + url.path + (url.query.empty() ? "" : "?" + url.query);
  drop_framing(request.headers);
  HttpResponse response = client.send(request);
  drop_framing(response.headers);
  return response;
}

HttpRequest own_request(const Access& access, const std::string& method, const std::string& path) {
  return {.method = method,
          .url = access.url.origin() + "/api2/json" + path,
          .headers = {{"Authorization", "PVEAPIToken=" + access.token.reveal()}},
          .tls = {.ca = access.ca}};
}

void check_access(const Access& access) {
  try {
    const HttpResponse response = HttpClient().send(own_request(access, "GET", "/version"));
    if (response.ok()) return;
    throw Error(fmt::format("{} answered {} {}", access.url.origin(), response.status,
                            printable(response.reason)),
                "put a token of that Proxmox in PROXMOX_VE_API_TOKEN, as USER@REALM!NAME=SECRET");
  } catch (const TransportError& error) {
    if (error.cause() != TransportError::Cause::untrusted) throw;
    throw Error(error.what(), "give --proxmox-ca a copy of the host's /etc/pve/pve-root-ca.pem");
  }
}

[[noreturn]] void serve_outside(const Access& access, const std::string& socket) {
  ::setsid();
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  std::signal(SIGPIPE, SIG_IGN);
  try {
    const HttpServer server({.address = socket}, [&](HttpRequest request) {
      thread_local HttpClient client;
      request.tls = {.ca = access.ca};
      request.timeout = relay_timeout;
      return pass_to(client, access.url.origin(), std::move(request));
    });
    // Tells the parent, which waits for this stop, that the socket is there.
    ::raise(SIGSTOP);
    while (true) ::pause();
  } catch (const std::exception& error) {
    fmt::print(stderr, "slipway-lab: {}\n", error.what());
    ::_exit(1);
  }
}

}  // namespace

WayOut::WayOut(Access access, std::string socket)
    : access_(std::move(access)), socket_(std::move(socket)) {
  check_access(access_);
  process_ = ::fork();
  if (process_ < 0) throw_system_error("start", "a process");
  if (process_ == 0) serve_outside(access_, socket_);
  int status = 0;
  TEMP_FAILURE_RETRY(::waitpid(process_, &status, WUNTRACED));
  if (!WIFSTOPPED(status)) throw Error("cannot open a way to " + access_.url.origin());
  ::kill(process_, SIGCONT);
}

WayOut::~WayOut() {
  ::kill(process_, SIGKILL);
  TEMP_FAILURE_RETRY(::waitpid(process_, nullptr, 0));
}

HttpResponse WayOut::send(const HttpRequest& request) const {
  HttpClient client(socket_);
  HttpRequest patient = request;
  patient.timeout = relay_timeout;
  return pass_to(client, "http://proxmox", std::move(patient));
}

Value WayOut::ask(const std::string& method, const std::string& path) const {
  const HttpResponse response = send(own_request(access_, method, path));
  if (response.ok()) return parse_json(response.body)["data"];
  throw Error(fmt::format("Proxmox answered {} to {} {}: {}", response.status, method, path,
                          printable(response.reason)));
}

}  // namespace slipway::lab::real_proxmox
