#include "lab/services/service.hpp"

#include "lab/process/http_client.hpp"
#include "lab/server/connection.hpp"
#include "pki/certificate.hpp"

namespace slipway::lab {
namespace {

constexpr Duration start_limit = 2min;

}  // namespace

Service::Service(ServiceOptions options) : options_(std::move(options)) {
  if (options_.port == 0) options_.port = free_port(options_.address);
  make_directories(folder_ / "certs");
  if (!options_.tls) return;
  const pki::Validity validity = pki::valid_for(SystemClock().now(), pki::one_year);
  const pki::Identity ca = pki::create_ca({"Service CA"}, pki::KeyType::p256, validity);
  const pki::Identity server = pki::issue(
      ca, {.subject = {options_.address}, .hosts = {options_.address}, .validity = validity});
  write_file(folder_ / "certs/public.crt", server.certificate);
  write_file(folder_ / "certs/private.key", server.key.reveal(), FileAccess::owner_only);
  ca_ = ca.certificate;
}

std::string Service::listen_address() const {
  return options_.address + ":" + std::to_string(options_.port);
}

std::string Service::origin() const {
  return (options_.tls ? "https://" : "http://") + listen_address();
}

HttpResponse Service::send(HttpRequest request) const {
  request.url.insert(0, origin());
  request.tls = {.ca = ca_};
  return HttpClient().send(request);
}

void Service::start(ChildOptions child, const std::string& ready_path) {
  child.log_file = folder_ / "log";
  child.directory = folder_.path();
  child.environment["HOME"] = folder_.path();
  child_.emplace(std::move(child));
  await(ready_path);
}

void Service::await(const std::string& ready_path) const {
  const SystemClock clock;
  const Duration deadline = clock.elapsed() + start_limit;
  while (clock.elapsed() < deadline) {
    try {
      if (send({.url = ready_path}).status == 200) return;
    } catch (const TransportError&) {
      // It does not listen yet.
    }
    child_->wait(40ms);
    child_->check_running();
  }
  throw Error(origin() + ready_path + " was not ready within " + format_duration(start_limit));
}

}  // namespace slipway::lab
