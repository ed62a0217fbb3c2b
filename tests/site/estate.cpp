#include "tests/site/estate.hpp"

#include <utility>

#include "base/json.hpp"
#include "base/text.hpp"
#include "state/cipher.hpp"

namespace slipway::test {
namespace {

lab::Scenario still_to_start(lab::Scenario scenario, bool has_vault) {
  if (has_vault) scenario.vault.reset();
  return scenario;
}

}  // namespace

std::string fleet_with(const Words& further_keys) {
  std::string proxmox = "proxmox: {endpoint: https://pve.example.net:8006, storage: local-lvm}\n";
  std::string rest;
  for (const std::string& keys : further_keys) {
    if (keys.starts_with("proxmox: {")) {
      proxmox = replace_all(proxmox, "}", ", " + keys.substr(keys.find('{') + 1));
    } else {
      rest += keys;
    }
  }
  return "version: 1\nname: home\n" + proxmox +
         "vlanSubnets: 10.77.0.0/16\ndefaults: {controlPlane: {count: 1}}\n" + rest;
}

Estate::Estate(const Words& further_keys, const WorldOptions& options)
    : world(fleet_with(further_keys), options),
      platform(contains(fleet_with(further_keys), "components:") ? std::make_unique<Platform>(world)
                                                                 : nullptr),
      services(still_to_start(world.scenario(), platform != nullptr), world.surroundings()) {
  // A passphrase would cost each command a slow derivation.
  if (world.environment.contains("SLIPWAY_STATE_KEY")) {
    world.environment["SLIPWAY_STATE_KEY"] = state::generate_key().reveal();
  }
}

Outcome Estate::run_interrupted_by(const Words& words, const std::function<void()>& during) {
  bool has_happened = false;
  world.on_http = [&](const HttpRequest& request) {
    if (request.method == "POST" && request.url.ends_with("/qemu") &&
        !std::exchange(has_happened, true)) {
      during();
    }
    return world.site().send(request);
  };
  Outcome outcome = world.run(words);
  world.on_http = nullptr;
  EXPECT_TRUE(has_happened) << outcome.out << outcome.err;
  return outcome;
}

s3::Bucket Estate::bucket(const std::string& name) {
  const lab::S3Plan& plan = world.scenario().s3.at(0);
  return {{plan.url, plan.region, {Secret(plan.access_key), Secret(plan.secret_key)}},
          name,
          world.site(),
          world.clock()};
}

std::map<std::string, std::string> Estate::objects(const std::string& name,
                                                   const std::string& prefix) {
  s3::Bucket store = bucket(name);
  std::map<std::string, std::string> found;
  for (const s3::Entry& entry : store.list(prefix))
    found[entry.key] = store.get(entry.key).value().body;
  return found;
}

Value Estate::vault(const std::string& method, const std::string& path, const Value& body) {
  const lab::VaultPlan& plan = world.scenario().vault.value();
  const HttpResponse response = world.site().send({.method = method,
                                                   .url = plan.url + "/v1/" + path,
                                                   .headers = {{"X-Vault-Token", plan.token}},
                                                   .body = body.is_null() ? "" : to_json(body)});
  EXPECT_TRUE(response.ok() || response.status == 404) << response.body;
  return try_parse_json(response.body)["data"];
}

Value Estate::vault_secrets(const std::string& folder) {
  Value all = Value::map();
  for (const std::string& key :
       vault("GET", "kv/metadata/" + folder + "?list=true")["keys"].to_strings()) {
    const std::string path = folder + key;
    const Value below = key.ends_with('/')
                            ? vault_secrets(path)
                            : Value::map({{path, vault("GET", "kv/data/" + path)["data"]}});
    for (const Value::Entry& secret : below.entries()) all.set(secret.key, secret.value);
  }
  return all;
}

Value Estate::snapshot() {
  Value all = world.proxmox().snapshot();
  if (world.scenario().unifi) all.set("unifi", world.surroundings().unifi().snapshot());
  if (!world.scenario().vault) return all;
  const Value mounts = vault("GET", "sys/auth");
  for (const Value::Entry& mount : mounts.entries()) all.at("auth").push(mount.key);
  return all.set("policies", vault("GET", "sys/policies/acl?list=true")["keys"])
      .set("secrets", vault_secrets());
}

}  // namespace slipway::test
