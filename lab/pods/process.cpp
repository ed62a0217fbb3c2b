#include "lab/pods/process.hpp"

#include <csignal>

#include <fmt/core.h>

#include "base/json.hpp"
#include "lab/kube/objects.hpp"

namespace slipway::lab::pods {
namespace {

/// The kubelet's first back-off for a container that has ended.
constexpr Duration restart_delay = 10s;

}  // namespace

std::string request_token(kube::Api& api, const Value& pod) {
  const Value request = Value::map({{"apiVersion", "authentication.k8s.io/v1"},
                                    {"kind", "TokenRequest"},
                                    {"spec", Value::map({{"expirationSeconds", 30 * 24 * 3600}})}});
  const kube::ApiReply reply =
      api.send({"POST",
                fmt::format("/api/v1/namespaces/{}/serviceaccounts/{}/token",
                            kube::namespace_of(pod), pod["spec"]["serviceAccountName"].text()),
                {},
                request});
  return reply.body["status"]["token"].as_text();
}

std::string api_url(const kube::ControllerContext& context) {
  // k3s has only the Service's name for it, and kube-vip.
  const auto vip = context.api.get({"apps/v1", "DaemonSet", "kube-system", "kube-vip"});
  if (!vip) return context.config.endpoint;
  for (const Value& variable : (*vip)["spec"]["template"]["spec"]["containers"][0]["env"].items()) {
    if (variable["name"] == "address")
      return fmt::format("https://{}:6443", variable["value"].text());
  }
  return context.config.endpoint;
}

void Process::keep(const kube::ControllerContext& context, const Value& pod, const Value& ports,
                   const Prepare& prepare) {
  const std::string& uid = pod["metadata"]["uid"].text();
  if (child_ && uid != uid_) {
    child_->signal(SIGTERM);
    child_->wait(10s);
    child_.reset();
  }
  const Duration now = context.clock.elapsed();
  if (uid.empty() || (child_ && (!child_->exit_status() || now < started_at_ + restart_delay)))
    return;
  if (child_ && child_->exit_status() == 0 && kube::has_finished(pod)) return;
  ChildOptions options = prepare(pod, folder_);
  options.log_file = folder_ / "log";
  child_ = std::make_unique<Child>(options);
  uid_ = uid;
  started_at_ = now;
  Value changes;
  changes.at("metadata")
      .at("annotations")
      .set("lab.slipway.dev/pid", std::to_string(child_->id()))
      .set("lab.slipway.dev/log", options.log_file)
      .set("lab.slipway.dev/ports", to_json(ports));
  context.api.patch(kube::Ref::of(pod), changes);
}

}  // namespace slipway::lab::pods
