#include "site/cluster_objects.hpp"

#include <fmt/core.h>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "delivery/objects.hpp"

namespace slipway::site {
namespace {

using delivery::includes;
using delivery::title_of;
using engine::Action;

constexpr const char* owner_label = "app.kubernetes.io/managed-by";
constexpr const char* owner = "slipway";

bool is_ours(const Value& live) { return live["metadata"]["labels"][owner_label].text() == owner; }

}  // namespace

std::optional<AccountToken> account_token(const Surroundings& context, const std::string& account) {
  kube::Client* kube = context.kube();
  if (kube == nullptr) return std::nullopt;
  const Value data =
      kube->get("/api/v1/namespaces/kube-system/secrets/" + account).value_or(Value())["data"];
  const std::string token = base64_decode(data["token"].text()).value_or("");
  if (token.empty() || data["ca.crt"].text().empty()) return std::nullopt;
  return AccountToken{Secret(token), data["ca.crt"].text()};
}

ClusterObjects::ClusterObjects(const Surroundings& context, const std::string& name,
                               std::vector<Value> objects, std::string purpose)
    : Recorded(context, kind, name, !objects.empty()),
      objects_(std::move(objects)),
      purpose_(std::move(purpose)) {
  for (Value& object : objects_) object.at("metadata").at("labels").set(owner_label, owner);
}

Finding ClusterObjects::examine_wanted() {
  kube::Client* kube = context_.kube();
  if (kube == nullptr) return after("the Kubernetes API", purpose_);
  Value paths = Value::list();
  std::vector<Value> stale;
  for (const Value& object : objects_) {
    const auto path = kube->path_of(object);
    if (!path)
      throw Error(ErrorKind::transient, "the API server does not serve " + title_of(object));
    paths.push(*path);
    const auto live = kube->get(*path);
    if (live && !is_ours(*live)) {
      return refusal(fmt::format("cluster {} has a {} that slipway did not make", context_.cluster,
                                 title_of(object)),
                     "if nothing uses it, delete it");
    }
    if (!live || !includes(*live, object)) stale.push_back(object);
  }
  const Value made = Value::map({{"paths", paths}});
  if (stale.empty() && record() == made) return {};
  return change(record().is_null() ? Action::create : Action::update, purpose_,
                [this, kube, made, stale] {
                  remember(made);
                  for (const Value& object : stale) kube->apply(object);
                });
}

Finding ClusterObjects::examine_unwanted() {
  kube::Client* kube = context_.kube();
  if (kube == nullptr) return let_go("it goes with the cluster");
  for (const std::string& path : record()["paths"].to_strings()) {
    const auto live = kube->get(path);
    if (!live || !is_ours(*live) || (*live)["metadata"].contains("deletionTimestamp")) continue;
    return change(
        Action::remove, title_of(*live) + " is no longer wanted",
        [kube, path, uid = (*live)["metadata"]["uid"].text()] { kube->remove(path, uid); });
  }
  return let_go();
}

}  // namespace slipway::site
