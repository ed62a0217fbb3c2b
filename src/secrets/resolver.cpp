#include "secrets/resolver.hpp"

#include <fmt/core.h>

#include "base/files.hpp"
#include "base/text.hpp"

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
  const auto content = read_file_if_present(ref.path, max_secret_bytes);
  if (!content) return std::nullopt;
  const auto text = without_byte_order_mark(*content);
  const auto line = text.substr(0, text.find_last_not_of("\r\n") + 1);
  return unless_empty(std::string(contains(line, "\n") ? text : line));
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

std::optional<Secret> Resolver::read(const SecretRef& ref) {
  if (ref.source == SecretSource::file) return from_file(ref);
  throw Error("this build cannot read secret stores", "use an env or a file reference");
}

}  // namespace slipway::secrets
