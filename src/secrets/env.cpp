#include <fmt/core.h>

#include "base/text.hpp"
#include "secrets/store.hpp"

namespace slipway::secrets {
namespace {

std::vector<std::string> variables_of(const fleet::SecretRef& ref) {
  std::vector<std::string> names = {ref.name};
  names.insert(names.end(), ref.fallbacks.begin(), ref.fallbacks.end());
  return names;
}

class EnvStore final : public SecretStore {
 public:
  explicit EnvStore(const StoreAccess& access) : environment_(access.environment) {}

  Secret read(const fleet::SecretRef& ref) override {
    for (const std::string& name : variables_of(ref)) {
      const auto found = environment_.find(name);
      if (found != environment_.end() && !found->second.empty()) return Secret(found->second);
    }
    return {};
  }

 private:
  const Environment& environment_;
};

std::string env_hint(const fleet::SecretRef& ref) {
  return fmt::format("set {} in the environment or in the .env beside the fleet file",
                     join(variables_of(ref), " or "));
}

}  // namespace

StoreKind env_kind() {
  return {{.name = "env",
           .form = "NAME",
           .format = &fleet::formats::variable,
           .description = "A variable of the environment or of .env."},
          env_hint,
          open_as<EnvStore>};
}

}  // namespace slipway::secrets
