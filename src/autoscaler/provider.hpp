#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "autoscaler/dispatcher.hpp"
#include "base/rpc.hpp"

namespace slipway::autoscaler {

/// The externalgrpc provider, without sockets or threads of its own: something must call keep() and
/// work(), and pass it calls. All but keep() is safe from any number of threads.
class Provider {
 public:
  /// How often keep() is due.
  static constexpr Duration keep_period = 3s;

  /// `identity` must differ for each process.
  Provider(const node::Outside& outside, kube::Client& kube, Telemetry& telemetry,
           std::string identity);

  /// Renews the lease, and takes up new settings and orders.
  void keep();
  /// Does one piece of the work that is due; false if there is none.
  bool work();
  /// Blocks until there may be work.
  void rest() { dispatcher_.rest(200ms); }
  /// Gives up the lease.
  void resign();

  /// Whoever passes the call on must have verified the client's certificate against the settings'
  /// CA.
  RpcResponse answer(const RpcRequest& request);
  /// /healthz, /readyz and /metrics.
  HttpResponse page(const std::string& path);
  /// Null until they have been read.
  [[nodiscard]] std::shared_ptr<const Settings> settings() const;

 private:
  void read_settings();
  void acknowledge(ProviderContext& context);
  [[nodiscard]] std::shared_ptr<ProviderContext> context() const;
  /// Null, with the reason, while this process must not act.
  std::shared_ptr<ProviderContext> active_context(std::string* why_not = nullptr) const;

  node::Outside outside_;
  kube::Client& kube_;
  Telemetry& telemetry_;
  RecordStore store_;
  Dispatcher dispatcher_;
  std::atomic<Duration> kept_at_;

  mutable std::mutex mutex_;
  std::shared_ptr<ProviderContext> context_;
  std::string trouble_ = "it is starting";
};

}  // namespace slipway::autoscaler
