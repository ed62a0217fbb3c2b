#include "lab/inside/frontage.hpp"

#include <fmt/core.h>

#include "base/digest.hpp"
#include "base/encoding.hpp"
#include "base/text.hpp"
#include "base/url.hpp"

namespace slipway::lab::inside {

HttpResponse Door::answer(const HttpRequest& request) const {
  std::string host = find_header(request.headers, "Host");
  if (host.empty()) host = Url::parse(request.url).value_or(Url{}).host;
  host = to_lower(host.substr(0, host.find(':')));
  int status = statuses.at(statuses.contains(host) ? host : "");
  if (logins.contains(host)) {
    const std::string given =
        base64_decode(replace_all(find_header(request.headers, "Authorization"), "Basic ", ""))
            .value_or("");
    const std::size_t password = given.find(':') + 1;
    if (given.substr(0, password) + "{SHA}" + base64_encode(sha1(given.substr(password))) !=
        logins.at(host))
      status = 401;
  }
  return {
      status, "", {{"Content-Type", "text/plain"}}, fmt::format("{} from a stand-in\n", status)};
}

void Frontage::open(const std::string& source, std::vector<Door> doors) {
  const std::lock_guard lock(mutex_);
  doors_[source] = {clock_.elapsed(), std::move(doors)};
}

void Frontage::publish(const std::string& source, std::map<std::string, Ipv4> names) {
  const std::lock_guard lock(mutex_);
  names_[source] = std::move(names);
}

std::vector<Door> Frontage::doors() const {
  const std::lock_guard lock(mutex_);
  std::vector<Door> open;
  for (const auto& [source, entry] : doors_) {
    if (clock_.elapsed() - entry.first > 1min) continue;
    open.insert(open.end(), entry.second.begin(), entry.second.end());
  }
  return open;
}

Door Frontage::door_at(Ipv4 address, int port) const {
  for (const Door& door : doors()) {
    if (door.address == address && door.port == port) return door;
  }
  throw TransportError(
      TransportError::Cause::unreachable,
      fmt::format("cannot connect to {}:{}: No route to host", address.str(), port));
}

std::map<std::string, Ipv4> Frontage::names() const {
  const std::lock_guard lock(mutex_);
  std::map<std::string, Ipv4> all;
  for (const auto& [source, names] : names_) all.insert(names.begin(), names.end());
  return all;
}

}  // namespace slipway::lab::inside
