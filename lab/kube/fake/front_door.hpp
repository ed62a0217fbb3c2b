#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "lab/kube/declared_cluster.hpp"
#include "lab/kube/fake/server.hpp"

namespace slipway::lab::kube::fake {

/// What TLS, authentication and HTTP do before a request reaches the server.
class FrontDoor {
 public:
  /// Throws if the cluster's CA cannot sign.
  FrontDoor(Server& server, const Declaration& declared);

  /// Throws TransportError if the caller would not trust the server.
  HttpResponse answer(const HttpRequest& request, const Url& url);

 private:
  void check_trust(const TlsSettings& tls, const Url& url);
  std::optional<User> authenticate(const HttpRequest& request);

  Server& server_;
  std::string ca_;
  std::string certificate_;
  // Checking a signature costs more than most requests, so what has passed is remembered.
  std::set<std::string> trusting_cas_;
  std::map<std::string, pki::CertificateInfo> clients_;
};

}  // namespace slipway::lab::kube::fake
