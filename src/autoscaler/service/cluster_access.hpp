#pragma once

#include <memory>
#include <string>

#include "base/process.hpp"
#include "clients/kube/client.hpp"

namespace slipway::autoscaler {

/// The provider's way into its cluster's API.
class ClusterAccess final : private HttpTransport {
 public:
  /// From a pod: the folder that holds `token` and `ca.crt`, and the variables that name the API.
  static std::unique_ptr<ClusterAccess> from_service_account(HttpTransport& http,
                                                             const std::string& folder,
                                                             const Environment& environment);
  /// The current context, which must hold its credentials inline.
  static std::unique_ptr<ClusterAccess> from_kubeconfig(HttpTransport& http,
                                                        const std::string& path);

  /// `token` may give an empty one.
  ClusterAccess(HttpTransport& http, const std::string& server, TlsSettings tls,
                std::function<Secret()> token);

  kube::Client& client() { return client_; }

 private:
  HttpResponse send(const HttpRequest& request) override;

  HttpTransport& http_;
  std::function<Secret()> token_;
  kube::Client client_;
};

}  // namespace slipway::autoscaler
