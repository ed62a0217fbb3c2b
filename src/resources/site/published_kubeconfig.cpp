#include "resources/site/published_kubeconfig.hpp"

#include <fmt/core.h>

#include "base/digest.hpp"
#include "base/text.hpp"
#include "base/yaml.hpp"
#include "nodeconfig/talos/credentials.hpp"

namespace slipway::site {
namespace {

using engine::Action;

/// AWS shows whether an object is public only once it exists, so this goes there first.
constexpr const char* placeholder = "# slipway is checking that nobody else can read this.\n";

}  // namespace

std::string PublishedKubeconfig::key_of(const fleet::Location& location,
                                        const std::string& cluster) {
  return location.prefix + cluster + ".kubeconfig";
}

Finding PublishedKubeconfig::examine_wanted() {
  const fleet::Location& location = context_.fleet.publish.value();
  const std::string key = key_of(location, context_.cluster);
  if (!bucket_) bucket_ = context_.secrets.bucket(location);
  const auto live = bucket_->get(key);
  const bool holds_credentials = live && live->body != placeholder;
  if (bucket_->is_open_to_anyone(key)) {
    return refusal(fmt::format("anyone can read {} without credentials{}", bucket_->location(key),
                               holds_credentials ? ", and it holds a kubeconfig" : ""),
                   "make the bucket private, or set `publish` to one that is");
  }
  if (live && record().is_null()) {
    return refusal(fmt::format("{} exists, and the state of cluster {} does not know it",
                               bucket_->location(key), context_.cluster),
                   "if nothing uses it, delete it; else give `publish` another prefix");
  }
  if (!live) {
    return change(Action::create, "not in the bucket", [this] { put(placeholder, {}, ""); });
  }
  const auto ca = context_.kubernetes_ca();
  if (!ca) return after("the cluster's keys", "it holds no credentials yet");

  const std::string issued_for = sha256_hex(server_ + "\n" + ca->certificate);
  const Value made = record();
  const bool is_current = made["digest"].text() == sha256_hex(live->body);
  if (is_current && made["issuedFor"].text() == issued_for && made["s3"].text() == location.s3) {
    return {};
  }
  std::string reason = "it holds no credentials yet";
  if (holds_credentials) {
    reason = is_current ? "the cluster's address or CA has changed" : "it was written over";
  }
  return change(Action::update, reason, [this, ca, live, issued_for] {
    const Time now = context_.clock.now();
    const Duration lifetime = pki::inspect(ca->certificate).validity.not_after - now;
    const TlsSettings admin = nodeconfig::kubernetes_credentials(*ca, now, lifetime);
    put(to_yaml(nodeconfig::kubeconfig(context_.cluster, server_, admin)), live, issued_for);
  });
}

void PublishedKubeconfig::put(const std::string& body, const std::optional<s3::Object>& over,
                              const std::string& issued_for) {
  const fleet::Location& location = context_.fleet.publish.value();
  const std::string key = key_of(location, context_.cluster);
  remember(Value::map({{"s3", location.s3},
                       {"bucket", location.bucket},
                       {"key", key},
                       {"digest", sha256_hex(body)},
                       {"replaces", over ? sha256_hex(over->body) : ""},
                       {"issuedFor", issued_for}}));
  bucket_->put(key, body);
}

Finding PublishedKubeconfig::examine_unwanted() {
  const Value made = record();
  const std::string& store = made["s3"].text();
  if (!context_.fleet.s3.contains(store)) return out_of_reach("s3." + store);
  if (!bucket_) bucket_ = context_.secrets.bucket({store, made["bucket"].text(), ""});
  const std::string& key = made["key"].text();
  const auto live = bucket_->get(key);
  if (!live) return let_go();
  if (!is_one_of(sha256_hex(live->body), {made["digest"].text(), made["replaces"].text()})) {
    return let_go("someone else has written over it");
  }
  return change(Action::remove, "no longer wanted", [this, key] { bucket_->remove(key); });
}

}  // namespace slipway::site
