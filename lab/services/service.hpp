#pragma once

#include <optional>
#include <string>

#include "base/files.hpp"
#include "base/http.hpp"
#include "lab/process/child.hpp"

namespace slipway::lab {

struct ServiceOptions {
  std::string address = "127.0.0.1";
  /// 0 takes a free port.
  int port = 0;
  /// With a certificate for `address` from a CA of its own: see Service::ca().
  bool tls = true;
};

/// A real server with a scratch folder, both gone when this is destroyed.
class Service {
 public:
  /// As in "https://127.0.0.1:41234".
  [[nodiscard]] std::string origin() const;
  /// PEM; "" without TLS.
  [[nodiscard]] const std::string& ca() const { return ca_; }
  /// Sends a request whose `url` is only a path and query.
  [[nodiscard]] HttpResponse send(HttpRequest request) const;

 protected:
  /// Writes public.crt and private.key into folder()/certs.
  explicit Service(ServiceOptions options);

  [[nodiscard]] const TempDir& folder() const { return folder_; }
  [[nodiscard]] std::string listen_address() const;
  /// Returns once a GET of the path gives 200.
  void start(ChildOptions child, const std::string& ready_path);
  void await(const std::string& ready_path) const;

 private:
  ServiceOptions options_;
  std::string ca_;
  TempDir folder_;
  std::optional<Child> child_;
};

}  // namespace slipway::lab
