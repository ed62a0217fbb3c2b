#include <map>

#include <fmt/core.h>

#include "clients/doppler/client.hpp"
#include "secrets/store.hpp"

namespace slipway::secrets {
namespace {

class DopplerStore final : public SecretStore {
 public:
  explicit DopplerStore(const StoreAccess& access)
      : secrets_(doppler::download_secrets(
            {access.token, access.settings.texts.at("project"), access.settings.texts.at("config")},
            access.http, access.clock)) {}

  Secret read(const fleet::SecretRef& ref) override {
    const auto found = secrets_.find(ref.name);
    return found != secrets_.end() ? found->second : Secret();
  }

  std::vector<Secret> read_everything() override {
    std::vector<Secret> values;
    values.reserve(secrets_.size());
    for (const auto& [name, value] : secrets_) values.push_back(value);
    return values;
  }

 private:
  std::map<std::string, Secret> secrets_;
};

std::string doppler_hint(const fleet::SecretRef& ref) {
  return fmt::format("add {} to the config that secrets.doppler names", ref.name);
}

}  // namespace

StoreKind doppler_kind() {
  using Type = fleet::StoreKey::Type;
  const fleet::Format* word = &fleet::formats::word;
  return {{.name = fleet::doppler_store,
           .form = "NAME",
           .format = &fleet::formats::variable,
           .description = "A Doppler secret's name.",
           .keys = {{"project", Type::text, word, "The project; a service token implies it."},
                    {"config", Type::text, word, "The config; a service token implies it."},
                    {"token", Type::token, nullptr, "The token.", "DOPPLER_TOKEN"}},
           .title = "Doppler",
           .about = "Doppler.",
           .token_may_be_handed = true},
          doppler_hint,
          open_as<DopplerStore>};
}

}  // namespace slipway::secrets
