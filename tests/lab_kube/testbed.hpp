#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "lab/kube/cluster.hpp"
#include "pki/certificate.hpp"

namespace slipway::lab::kube {

enum class Flavour { fake, real };

/// A backend with one cluster's keys, and a way to reach it from outside as slipway does.
class Testbed {
 public:
  explicit Testbed(Flavour flavour);

  /// Lets time pass, real or simulated, until it holds. False if it never does.
  bool eventually(const std::function<bool()>& holds);
  /// Loopback addresses that no other test uses.
  [[nodiscard]] Ipv4 address(int number) const { return first_address_.plus(number); }
  [[nodiscard]] TlsSettings credentials(const pki::Subject& subject) const;
  [[nodiscard]] Api client(Ipv4 at, const TlsSettings& tls, const std::string& token = {}) const;
  [[nodiscard]] Api admin(Ipv4 at) const { return client(at, admin_); }
  /// Whether /readyz is ok there. A certificate that does not name the address is a failure.
  [[nodiscard]] bool answers(Ipv4 at) const;
  [[nodiscard]] Kubelet kubelet(const std::string& name, int number) const;

  std::unique_ptr<Clock> clock;
  std::unique_ptr<Backend> backend;
  ClusterConfig config;

 private:
  std::unique_ptr<HttpTransport> sockets_;
  HttpTransport* transport_ = nullptr;
  Ipv4 first_address_;
  TlsSettings admin_;
};

/// A Deployment or DaemonSet in `default` whose pods are labelled `app: <name>`.
Value workload(const std::string& kind, const std::string& name,
               const std::string& pod_spec = "{}");
/// The call's refusal as "<status> <reason>: <message>", or "accepted".
std::string refusal_of(const std::function<void()>& call);

}  // namespace slipway::lab::kube
