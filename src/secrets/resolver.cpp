#include "secrets/resolver.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "secrets/stores.hpp"

namespace slipway::secrets {
namespace {

using fleet::Reach;
using fleet::SecretRef;

std::string name_of(const SecretRef& ref) {
  return ref.place.empty() ? describe(ref) : fmt::format("{}: {}", ref.place, describe(ref));
}

}  // namespace

Resolver::Resolver(const fleet::Fleet& fleet, Environment environment, HttpTransport& http,
                   Clock& clock)
    : fleet_(fleet), environment_(std::move(environment)), http_(http), clock_(clock) {}

Secret Resolver::resolve(const SecretRef& ref) {
  if (auto secret = find(ref)) return *secret;
  throw Error(fmt::format("{} is missing or empty", name_of(ref)),
              store_kind(ref.source).hint(ref));
}

Secret Resolver::resolve(const fleet::TextOrRef& text) {
  return text.ref ? resolve(*text.ref) : Secret(text.literal);
}

std::optional<Secret> Resolver::find(const SecretRef& ref) {
  const std::lock_guard lock(mutex_);
  const std::string id = describe(ref) + join(ref.fallbacks, " ");
  try {
    if (!known_.contains(id)) known_.emplace(id, open(ref.source).read(ref));
    return known_.at(id).empty() ? std::nullopt : std::optional(known_.at(id));
  } catch (const Error& error) {
    throw Error(error.kind(), fmt::format("{}: {}", name_of(ref), error.what()), error.hint());
  }
}

std::vector<std::pair<fleet::Reach, Secret>> Resolver::opened_by(const SecretRef& ref) {
  const std::optional<Secret> value = find(ref);
  if (!value) return {};
  std::vector<std::pair<Reach, Secret>> opened = {{Reach(), *value}};
  const std::lock_guard lock(mutex_);
  for (const Secret& other : open(ref.source).read_all_keys(ref))
    opened.emplace_back(Reach{Reach::Way::same_path}, other);
  for (const fleet::StoreSettings& store : fleet_.stores) {
    const fleet::ReferenceKind& kind = store_kind(store.name).reference;
    if (!kind.token_may_be_handed || !store.token ||
        find(*store.token).value_or(Secret()).reveal() != value->reveal()) {
      continue;
    }
    for (const Secret& other : open(store.name).read_everything())
      opened.emplace_back(Reach{Reach::Way::store_token, &kind}, other);
  }
  return opened;
}

std::unique_ptr<s3::Bucket> Resolver::bucket(const fleet::Location& location) {
  const auto found = fleet_.s3.find(location.s3);
  if (found == fleet_.s3.end()) {
    throw Error(ErrorKind::bad_input, fmt::format("the fleet file has no s3.{}", location.s3),
                "add that endpoint under `s3`");
  }
  const fleet::S3Endpoint& store = found->second;
  s3::Credentials credentials{resolve(store.access_key), resolve(store.secret_key)};
  if (store.access_key.defaulted) {
    credentials.session_token = find({.name = "AWS_SESSION_TOKEN"}).value_or(Secret());
  }
  return std::make_unique<s3::Bucket>(
      s3::Settings{store.endpoint, store.region, credentials, store.tls}, location.bucket, http_,
      clock_);
}

SecretStore& Resolver::open(const std::string& store) {
  const std::lock_guard lock(mutex_);
  if (const auto found = open_.find(store); found != open_.end()) return *found->second;
  const StoreKind& kind = store_kind(store);
  StoreAccess access{environment_, http_, clock_, {}, {}};
  if (const fleet::StoreSettings* settings = fleet_.find_store(store)) {
    access.settings = *settings;
    if (settings->token) access.token = store_token(*settings->token);
  } else if (!kind.reference.keys.empty()) {
    throw Error(ErrorKind::bad_input, fmt::format("the fleet file has no secrets.{}", store),
                "add it, to say where that store is");
  }
  return *open_.emplace(store, kind.open(access)).first->second;
}

Secret Resolver::store_token(const SecretRef& token) {
  if (is_one_of(token.place, opening_)) {
    throw Error(ErrorKind::bad_input,
                fmt::format("the references form a cycle: {} needs {}", join(opening_, " needs "),
                            token.place),
                "take one store's token from the environment or a file");
  }
  opening_.push_back(token.place);
  try {
    Secret value = resolve(token);
    opening_.pop_back();
    return value;
  } catch (const Error&) {
    opening_.pop_back();
    throw;
  }
}

}  // namespace slipway::secrets
