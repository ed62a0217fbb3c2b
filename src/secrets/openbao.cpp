#include <map>

#include <fmt/core.h>

#include "base/json.hpp"
#include "base/text.hpp"
#include "clients/openbao/client.hpp"
#include "secrets/resolver.hpp"
#include "secrets/store.hpp"

namespace slipway::secrets {
namespace {

class OpenBaoStore final : public SecretStore {
 public:
  explicit OpenBaoStore(const StoreAccess& access)
      : client_(
            {access.settings.texts.at("address"), access.token, access.settings.texts.at("mount"),
             access.settings.texts.at("namespace"), access.settings.tls},
            access.http, access.clock) {}

  openbao::Client& client() { return client_; }

  Secret read(const fleet::SecretRef& ref) override {
    const Value& value = secret_at(ref.name)[ref.key];
    return Secret(value.is_list() || value.is_map() ? to_json(value) : value.text());
  }

  std::vector<Secret> read_all_keys(const fleet::SecretRef& ref) override {
    std::vector<Secret> values;
    for (const Value::Entry& entry : secret_at(ref.name).entries())
      values.emplace_back(entry.value.text());
    return values;
  }

 private:
  const Value& secret_at(const std::string& path) {
    if (!secrets_.contains(path))
      secrets_.emplace(path, client_.read_secret(path).value_or(Value()));
    return secrets_.at(path);
  }

  openbao::Client client_;
  /// Whole secrets by path, so that keys of one secret come from one version of it.
  std::map<std::string, Value> secrets_;
};

bool is_path_and_key(std::string_view text) {
  const std::size_t hash = text.find('#');
  const auto is_line = fleet::formats::path.accepts;
  return hash != std::string_view::npos && is_line(text.substr(0, hash)) &&
         !is_one_of("..", split(text.substr(0, hash), '/')) && is_line(text.substr(hash + 1));
}

const fleet::Format path_and_key{"a path and key", "write path#key, as in proxmox/api#token",
                                 is_path_and_key, false};

void split_path_and_key(fleet::SecretRef& ref, const fleet::Loading& /*context*/) {
  const std::size_t hash = ref.name.find('#');
  ref.key = ref.name.substr(hash + 1);
  // OpenBao reads a//b and /a/b as a/b.
  std::vector<std::string> steps = split(ref.name.substr(0, hash), '/');
  std::erase(steps, "");
  ref.name = join(steps, "/");
}

void drop_final_slashes(fleet::StoreSettings& settings) {
  for (const char* key : {"address", "mount"}) {
    std::string& text = settings.texts.at(key);
    text.erase(text.find_last_not_of('/') + 1);
  }
}

std::string openbao_hint(const fleet::SecretRef& ref) {
  return fmt::format("store the key \"{}\" at {} under secrets.openbao.mount", ref.key, ref.name);
}

}  // namespace

StoreKind openbao_kind() {
  using Type = fleet::StoreKey::Type;
  namespace formats = fleet::formats;
  return {
      {.name = fleet::openbao_store,
       .form = "path#key",
       .format = &path_and_key,
       .description = "path#key under the OpenBao mount.",
       .parse = split_path_and_key,
       .keys = {{"address", Type::required_text, &formats::url, "The server's URL."},
                {"tls", Type::tls},
                {"token", Type::token, nullptr, "The operator's token.", "BAO_TOKEN VAULT_TOKEN"},
                {"mount", Type::text, &formats::store_path, "The KV mount.", "secret"},
                {"namespace", Type::text, &formats::store_path, "The namespace."}},
       .title = "OpenBao",
       .about = "OpenBao or Vault.",
       .tidy = drop_final_slashes,
       .token_opens = "every cluster's secrets",
       .keys_come_together = true},
      openbao_hint,
      open_as<OpenBaoStore>};
}

openbao::Client& Resolver::openbao() {
  return static_cast<OpenBaoStore&>(open(fleet::openbao_store)).client();
}

}  // namespace slipway::secrets
