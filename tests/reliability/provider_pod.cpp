#include "tests/reliability/provider_pod.hpp"

#include "autoscaler/provider.hpp"
#include "autoscaler/service/cluster_access.hpp"
#include "base/encoding.hpp"
#include "base/random.hpp"
#include "base/yaml.hpp"
#include "lab/kube/objects.hpp"
#include "lab/scaler/stand_in.hpp"

namespace slipway::test {

struct ProviderPod::Running {
  Running(World& world, const Value& cluster, const Secret& token, const Value& flags,
          std::string& log)
      : access(world.site(), cluster["server"].text(),
               {.ca = base64_decode(cluster["certificate-authority-data"].text()).value()},
               [token] { return Secret(token); }),
        telemetry(world.clock(), [&log](const std::string& line) { log += line; }),
        provider({world.site(), world.site(), world.clock()}, access.client(), telemetry,
                 "pod-" + random_text(6)),
        stand_in(lab::scaler::Client([this](RpcRequest request) {
                   request.tls.client_certificate = "verified by the listener";
                   return provider.answer(request);
                 }),
                 flags) {}

  autoscaler::ClusterAccess access;
  autoscaler::Telemetry telemetry;
  autoscaler::Provider provider;
  lab::scaler::StandIn stand_in;
};

ProviderPod::ProviderPod(World& world) : world_(world) {
  world.on_tick = [this] { tick(); };
}

ProviderPod::~ProviderPod() { world_.on_tick = {}; }

void ProviderPod::tick() {
  const auto cluster = world_.site().kubernetes("a");
  if (!cluster) running_.reset();
  if (!cluster || !cluster->is_ready()) return;
  const Duration now = world_.clock().elapsed();
  try {
    if (now >= look_at_) {
      look_at_ = now + autoscaler::Provider::keep_period;
      follow_deployment();
      if (running_) running_->provider.keep();
    }
    if (!running_) return;
    for (int pieces = 0; running_->provider.work(); ++pieces) ASSERT_LT(pieces, 1000) << log;
    running_->stand_in.run(*api_, now);
  } catch (const Error& error) {
    // The API may be away, and the provider may turn cluster-autoscaler down.
    log += std::string(error.what()) + "\n";
  }
}

void ProviderPod::follow_deployment() {
  // A kubelet would renew the pod's token.
  if (!api_ || world_.clock().now() - logged_in_at_ > 24h) {
    running_.reset();
    api_.emplace(world_.kube("a"));
    logged_in_at_ = world_.clock().now();
  }
  const auto deployment = [&](const char* name) {
    return api_->get({"apps/v1", "Deployment", "kube-system", name}).value_or(Value());
  };
  const bool has_pod = deployment("slipway-autoscaler")["status"]["readyReplicas"].to_int() > 0;
  if (!has_pod) running_.reset();
  if (!has_pod || running_) return;
  const Value caller = deployment("cluster-autoscaler")["spec"]["template"];
  if (caller.is_null()) return;
  const lab::kube::ApiReply minted =
      api_->send({"POST",
                  "/api/v1/namespaces/kube-system/serviceaccounts/slipway-autoscaler/token",
                  {},
                  parse_yaml("{apiVersion: authentication.k8s.io/v1, kind: TokenRequest, spec: "
                             "{expirationSeconds: 604800}}")});
  running_ = std::make_unique<Running>(
      world_, parse_yaml(world_.run({"kubeconfig", "a"}).out)["clusters"][0]["cluster"],
      Secret(minted.body["status"]["token"].as_text()),
      parse_yaml(lab::kube::annotation_of(caller, "lab.slipway.dev/settings"))["flags"], log);
}

}  // namespace slipway::test
