#pragma once

#include <functional>
#include <map>
#include <string>

#include "lab/kube/api.hpp"
#include "lab/kube/real/control_plane.hpp"

namespace slipway::test {

/// etcd and kube-apiserver alone, on loopback.
class ApiServer {
 public:
  ApiServer();

  void await(const std::function<bool()>& holds);
  /// Those in that folder of the upstream schemas.
  void install_crds(const std::string& folder);
  /// Applies strictly. Returns the refusal, or "".
  std::string apply(const Value& object, bool dry_run);
  /// Every user is in system:masters.
  lab::kube::ApiReply send_as(const std::string& user, const lab::kube::ApiRequest& request);
  lab::kube::Connection connection(const std::string& user);
  const TlsSettings& credentials(const std::string& user);

  [[nodiscard]] std::string url() const { return endpoints_.api_url(); }
  HttpTransport& transport() { return client_; }

 private:
  [[nodiscard]] lab::kube::ClusterConfig make_config() const;

  SystemClock clock_;
  lab::kube::real::Programs programs_;
  lab::kube::RealOptions options_;
  lab::kube::real::Endpoints endpoints_;
  lab::kube::ClusterConfig config_;
  lab::kube::real::ControlPlane plane_;
  lab::HttpClient client_;
  std::map<std::string, TlsSettings> users_;
};

}  // namespace slipway::test
