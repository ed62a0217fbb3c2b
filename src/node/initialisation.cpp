#include "node/initialisation.hpp"

namespace slipway::node {

using engine::Action;
using engine::Outcome;
using engine::Waiting;

Secrets::Secrets(LiveCluster& cluster, int service_account_bits)
    : Step({cluster.name(), "secrets", cluster.name()}),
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
    cluster_.state().note_secrets(bundle);
    cluster_.state().fence();
  }
  return engine::Done{"stored"};
}

ApiReady::ApiReady(LiveCluster& cluster, std::string url)
    : Step({cluster.name(), "api", cluster.name()}), cluster_(cluster), url_(std::move(url)) {}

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
