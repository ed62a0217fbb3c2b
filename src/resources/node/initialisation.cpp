#include "resources/node/initialisation.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace slipway::node {

using engine::Action;
using engine::Outcome;
using engine::Waiting;

Secrets::Secrets(Cluster& cluster, int service_account_bits)
    : Resource({cluster.name(), "secrets", cluster.name()}),
      cluster_(cluster),
      service_account_bits_(service_account_bits) {}

engine::Diff Secrets::diff() const {
  if (cluster_.has_secrets()) return {};
  return {.changes = {{address(), Action::create, "CAs and tokens, kept in the encrypted state"}}};
}

Outcome Secrets::act(const engine::ReportTransfer& /*report*/) {
  if (!cluster_.has_secrets()) {
    const Value bundle = nodeconfig::to_value(
        nodeconfig::generate_secrets(cluster_.outside().clock.now(), service_account_bits_));
    cluster_.state().commit([&](Value& data) { data.set("secrets", bundle); });
  }
  return engine::Done{"stored"};
}

EtcdBootstrap::EtcdBootstrap(Cluster& cluster, std::string node)
    : Resource({cluster.name(), "etcd", cluster.name()}),
      cluster_(cluster),
      node_(std::move(node)) {}

engine::Diff EtcdBootstrap::diff() const {
  if (cluster_.state().is_initialised()) return {};
  return {.changes = {{address(), Action::create, "started once, on " + node_}}};
}

Outcome EtcdBootstrap::act(const engine::ReportTransfer& /*report*/) {
  ClusterState& state = cluster_.state();
  if (state.is_initialised()) return engine::Done{};
  if (!state.get({"init"}).is_null() && etcd_runs_anywhere()) {
    state.commit([](Value& data) { data.at("init").set("done", true); });
    return engine::Done{"running"};
  }
  Waiting waiting{.what = "etcd to start on " + node_,
                  .hint =
                      "run `talosctl logs etcd` against it; it must be able to pull "
                      "images and to reach a time server"};
  if (has_called_) return waiting;

  const auto record = state.record(node_).value();
  state.commit([&](Value& data) {
    if (data["init"].is_null()) data.at("init").set("node", node_).set("uuid", record.uuid);
  });
  try {
    const talos::Client client = cluster_.talos(record.address().value().str());
    if (client.machine_uuid() != state.get({"init", "uuid"}).text()) {
      throw Error(
          fmt::format("the VM of {} that was to start etcd is gone, and may have done so", node_),
          fmt::format("starting it on another could split the cluster: run `slipway destroy "
                      "-c {}`, then apply again",
                      cluster_.name()));
    }
    client.bootstrap();
    has_called_ = true;
    return waiting;
  } catch (const talos::RpcError& error) {
    if (error.kind() != ErrorKind::transient) throw;
    return Waiting{node_ + " to be ready to start etcd", error.what(), waiting.limit, waiting.hint};
  }
}

bool EtcdBootstrap::etcd_runs_anywhere() const {
  return std::ranges::any_of(cluster_.control_planes(), [&](const Peer& peer) {
    try {
      return !cluster_.talos(peer.address).with_timeout(3s).etcd_members().empty();
    } catch (const talos::RpcError&) {
      return false;
    }
  });
}

ApiReady::ApiReady(Cluster& cluster, std::string url)
    : Resource({cluster.name(), "api", cluster.name()}), cluster_(cluster), url_(std::move(url)) {}

Outcome ApiReady::act(const engine::ReportTransfer& /*report*/) {
  try {
    cluster_.kube_at(url_)->require_ready();
    return engine::Done{"ready at " + url_};
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::transient) throw;
    return Waiting{.what = "the Kubernetes API",
                   .seen = error.what(),
                   .limit = 15min,
                   .hint =
                       "check `slipway status`; the control planes must be able to pull images, "
                       "and the endpoint must lead to the VIP"};
  }
}

}  // namespace slipway::node
