#pragma once

#include <functional>
#include <thread>

#include "lab/real_proxmox/guests.hpp"

namespace slipway::lab::real_proxmox {

/// Stands in the simulator's place in a site. A real Proxmox answers each call, with the caller's
/// own token, and the lab plays the guests.
///
/// No real system may boot there, since it would take the fleet's addresses on a real network. So
/// the host's downloads fail, and only disks that were made through the lab can be copied.
class Relay {
 public:
  /// `complain` is told when a guest cannot follow its VM.
  Relay(Site& site, const WayOut& way_out, std::function<void(const std::exception&)> complain);

 private:
  struct Exchange;

  HttpResponse handle(const HttpRequest& request);
  void follow_write(const Exchange& exchange);
  void follow_read(const Exchange& exchange, const HttpResponse& response);
  void watch(const std::stop_token& stop);

  Site& site_;
  const WayOut& way_out_;
  std::function<void(const std::exception&)> complain_;
  Guests guests_;
  std::jthread watcher_;
};

}  // namespace slipway::lab::real_proxmox
