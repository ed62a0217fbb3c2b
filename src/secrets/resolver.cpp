#include "secrets/resolver.hpp"

#include <fmt/core.h>

#include "base/json.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"
#include "clients/doppler/client.hpp"

namespace slipway::secrets {
namespace {

using fleet::SecretRef;
using fleet::SecretSource;

constexpr std::size_t max_secret_bytes = std::size_t{1} << 20;

std::vector<std::string> variables_of(const SecretRef& ref) {
  std::vector<std::string> names = {ref.name};
  names.insert(names.end(), ref.fallbacks.begin(), ref.fallbacks.end());
  return names;
}

std::optional<Secret> unless_empty(std::string text) {
  if (text.empty()) return std::nullopt;
  return Secret(std::move(text));
}

std::optional<Secret> from_environment(const SecretRef& ref, const Environment& environment) {
  for (const auto& name : variables_of(ref)) {
    const auto found = environment.find(name);
    if (found != environment.end() && !found->second.empty()) return Secret(found->second);
  }
  return std::nullopt;
}

/// Editors end a one-line file with a newline that is no part of the token. A longer file is kept
/// as it is, since ssh refuses a key without its last newline.
std::optional<Secret> from_file(const SecretRef& ref) {
  const auto content = read_text_file_if_present(ref.path, max_secret_bytes);
  if (!content) return std::nullopt;
  const std::string line = content->substr(0, content->find_last_not_of('\n') + 1);
  return unless_empty(contains(line, "\n") ? *content : line);
}

std::string hint_for_missing(const SecretRef& ref) {
  switch (ref.source) {
    case SecretSource::env:
      return fmt::format("set {} in the environment or in the .env beside the fleet file",
                         join(variables_of(ref), " or "));
    case SecretSource::file:
      return fmt::format("put the secret in {}", ref.path);
    case SecretSource::openbao:
      return fmt::format("store the key \"{}\" at {} under secrets.openbao.mount", ref.key,
                         ref.name);
    case SecretSource::doppler:
      return fmt::format("add {} to the config that secrets.doppler names", ref.name);
  }
  return {};
}

std::string name_of(const SecretRef& ref) {
  return ref.place.empty() ? describe(ref) : fmt::format("{}: {}", ref.place, describe(ref));
}

Error not_configured(std::string_view store) {
  return {ErrorKind::bad_input, fmt::format("the fleet file has no secrets.{}", store),
          "add it, to say where that store is"};
}

}  // namespace

Resolver::Resolver(const fleet::Fleet& fleet, Environment environment, HttpTransport& http,
                   Clock& clock)
    : fleet_(fleet), environment_(std::move(environment)), http_(http), clock_(clock) {}

Secret Resolver::resolve(const SecretRef& ref) {
  if (auto secret = find(ref)) return *secret;
  throw Error(fmt::format("{} is missing or empty", name_of(ref)), hint_for_missing(ref));
}

Secret Resolver::resolve(const fleet::TextOrRef& text) {
  return text.ref ? resolve(*text.ref) : Secret(text.literal);
}

std::optional<Secret> Resolver::find(const SecretRef& ref) {
  if (ref.source == SecretSource::env) return from_environment(ref, environment_);
  const std::lock_guard lock(mutex_);
  const auto id = describe(ref);
  if (const auto found = known_.find(id); found != known_.end()) return found->second;
  try {
    return known_[id] = read(ref);
  } catch (const Error& error) {
    throw Error(error.kind(), fmt::format("{}: {}", name_of(ref), error.what()), error.hint());
  }
}

std::vector<std::pair<fleet::Reach, Secret>> Resolver::opened_by(const SecretRef& ref) {
  const std::optional<Secret> value = find(ref);
  if (!value) return {};
  std::vector<std::pair<fleet::Reach, Secret>> opened = {{fleet::Reach::same_secret, *value}};
  const std::lock_guard lock(mutex_);
  if (ref.source == SecretSource::openbao) {
    for (const Value::Entry& entry : openbao_secrets_.at(ref.name).entries())
      opened.emplace_back(fleet::Reach::same_path, Secret(entry.value.text()));
  }
  const auto& store = fleet_.secrets.doppler;
  if (store && find(store->token).value_or(Secret()).reveal() == value->reveal()) {
    for (const auto& [name, secret] : doppler_secrets())
      opened.emplace_back(fleet::Reach::store_token, secret);
  }
  return opened;
}

openbao::Client& Resolver::openbao() {
  const std::lock_guard lock(mutex_);
  if (openbao_) return *openbao_;
  const auto& store = fleet_.secrets.openbao;
  if (!store) throw not_configured("openbao");
  openbao_ = std::make_unique<openbao::Client>(
      openbao::Settings{store->address, store_token(store->token), store->mount,
                        store->namespace_name, store->tls},
      http_, clock_);
  return *openbao_;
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

std::optional<Secret> Resolver::read(const SecretRef& ref) {
  if (ref.source == SecretSource::file) return from_file(ref);
  return ref.source == SecretSource::openbao ? from_openbao(ref) : from_doppler(ref);
}

std::optional<Secret> Resolver::from_openbao(const SecretRef& ref) {
  if (!openbao_secrets_.contains(ref.name)) {
    openbao_secrets_.emplace(ref.name, openbao().read_secret(ref.name).value_or(Value()));
  }
  const Value& value = openbao_secrets_.at(ref.name)[ref.key];
  return unless_empty(value.is_list() || value.is_map() ? to_json(value) : value.text());
}

const std::map<std::string, Secret>& Resolver::doppler_secrets() {
  if (doppler_secrets_) return *doppler_secrets_;
  const auto& store = fleet_.secrets.doppler;
  if (!store) throw not_configured("doppler");
  return doppler_secrets_.emplace(doppler::download_secrets(
      {store_token(store->token), store->project, store->config}, http_, clock_));
}

std::optional<Secret> Resolver::from_doppler(const SecretRef& ref) {
  const auto found = doppler_secrets().find(ref.name);
  if (found == doppler_secrets().end() || found->second.empty()) return std::nullopt;
  return found->second;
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
