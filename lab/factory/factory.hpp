#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/http.hpp"
#include "base/value.hpp"
#include "lab/machine/os_image.hpp"

namespace slipway::lab {

/// The Talos Image Factory, serving stand-in images. Not thread-safe.
class ImageFactory {
 public:
  enum class Caller { workstation, proxmox_host };

  /// `host` is the name in its installer references.
  explicit ImageFactory(std::string host = "factory.talos.dev");

  /// Only the URL's path matters. The body is always in the response, even with `download_to`.
  HttpResponse handle(const HttpRequest& request, Caller caller = Caller::workstation);

  /// What pulling an installer image puts on a disk, for this factory's references and for
  /// ghcr.io/siderolabs/installer. Throws Error with the registry's answer when the pull fails.
  [[nodiscard]] OsImage resolve_installer(std::string_view reference) const;

  /// As POST /schematics does. Returns the id; throws Error for a schematic that it refuses.
  std::string add_schematic(const Value& schematic);
  /// Oldest first, with the `v`.
  [[nodiscard]] static std::vector<std::string> versions();

  /// Answers Proxmox hosts with 403, as a CDN's bot filter does, and the operator as usual.
  void refuse_proxmox_hosts(bool refuse) { refuses_hosts_ = refuse; }
  /// Answers the next requests with this status.
  void fail_next(int count, int status = 503);
  /// Changes the bytes of every image without changing what it boots.
  void republish() { ++edition_; }

 private:
  HttpResponse route(const std::string& method, const std::string& path, const std::string& body);
  [[nodiscard]] HttpResponse serve_image(const std::string& id, const std::string& version,
                                         const std::string& file) const;
  [[nodiscard]] OsImage build(const std::string& id, const std::string& version) const;

  std::string host_;
  std::map<std::string, Value> schematics_;
  bool refuses_hosts_ = false;
  int failures_left_ = 0;
  int failure_status_ = 0;
  std::size_t edition_ = 0;
};

}  // namespace slipway::lab
