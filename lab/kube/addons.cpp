#include "lab/kube/addons.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "lab/kube/objects.hpp"

namespace slipway::lab::kube {
namespace {

Value bootstrap_token_secret(const std::string& id, const std::string& secret) {
  return new_object("v1", "Secret", "kube-system", "bootstrap-token-" + id)
      .set("type", "bootstrap.kubernetes.io/token")
      .set("stringData", Value::map({{"token-id", id},
                                     {"token-secret", secret},
                                     {"usage-bootstrap-authentication", "true"},
                                     {"auth-extra-groups", "system:bootstrappers:nodes"}}));
}

bool goes_first(const Value& object) {
  const std::string& kind = object["kind"].text();
  return kind == "Namespace" || kind == "CustomResourceDefinition";
}

}  // namespace

Addons::Addons(Login login, Changes changes, const Clock& clock, HttpTransport& network,
               const std::vector<ControllerFactory>& factories)
    : login_(std::move(login)),
      changes_(std::move(changes)),
      api_(login_(administrator())),
      clock_(clock),
      network_(network) {
  for (const ControllerFactory& factory : factories) controllers_.push_back(factory());
}

std::string Addons::step(const std::shared_ptr<const Declaration>& declared) {
  if (declared == declared_ && clock_.elapsed() - ran_at_ < 1s) return problem_;
  declared_ = declared;
  problem_.clear();
  create_manifests();
  for (const auto& controller : controllers_) {
    try {
      controller->reconcile(
          {api_, declared->config, declared->kubelets, clock_, network_, login_, changes_});
    } catch (const Error& error) {
      note(error.what());
    }
  }
  ran_at_ = clock_.elapsed();
  return problem_;
}

void Addons::create_manifests() {
  const std::vector<std::string> token = split(declared_->config.bootstrap_token.reveal(), '.');
  if (token.size() == 2) create_once(bootstrap_token_secret(token[0], token[1]));
  for (const bool first : {true, false}) {
    for (const Value& object : declared_->manifests) {
      if (goes_first(object) == first) create_once(object);
    }
  }
}

void Addons::create_once(const Value& object) {
  const Ref ref = Ref::of(object);
  if (created_.contains(ref)) return;
  try {
    if (!api_.get(ref)) api_.create(object);
    created_.insert(ref);
  } catch (const Error& error) {
    note(fmt::format("cannot create {} {}: {}", ref.kind, ref.name, error.what()));
  }
}

void Addons::note(const std::string& problem) {
  if (problem_.empty()) problem_ = problem;
}

}  // namespace slipway::lab::kube
