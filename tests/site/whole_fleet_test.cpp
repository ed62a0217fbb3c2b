// Three clusters with shared state, OpenBao and UniFi, from nothing to nothing.

#include <filesystem>
#include <set>

#include "base/encoding.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "base/yaml.hpp"
#include "tests/site/estate.hpp"

namespace slipway::test {
namespace {

using testing::IsEmpty;
using testing::SizeIs;

constexpr const char* three_clusters = R"(
s3:
  minio:
    endpoint: https://s3.example.net:9000
    accessKey: {file: ~/access-key}
    secretKey: {openbao: "site/s3#secret"}
state: {s3: minio, bucket: state, prefix: home}
publish: {s3: minio, bucket: configs}
secrets:
  openbao: {address: https://bao.example.net:8200, mount: kv}
  doppler: {}
unifi: {endpoint: https://unifi.example.net, apiKey: {doppler: UNIFI_KEY}}
gitops: {repo: https://git.example.net/me/home.git, username: me, password: {env: GIT_PASSWORD}}
components:
  web:
    chart: {repo: https://charts.example.net, name: web, version: 1.0.0}
    values: {service: {port: 80}}
    secrets: {login: {word: {openbao: "apps/web#word"}, pin: {env: WEB_PIN}}}
    expose: {loadBalancer: auto, dns: "web-{cluster}.example.net", srv: _web._tcp.example.net}
clusters:
  a:
    network: {vlan: 10, endpoint: a.example.net, unifi: [network, route, dns]}
    components: {external-secrets: {}}
  b:
    hub: a
    engine: none
    network: {vlan: 11, endpoint: b.example.net, unifi: [network, route, dns]}
    components: {metallb: {}, web: {}, proxmox-ccm: {}}
  c:
    engine: none
    network: {vlan: 12, endpoint: c.example.net, unifi: [network, route, dns]}
    talos: {delivery: iso}
    components: {metallb: {}, web: {}}
)";

const Words destroy_all = {
    "destroy",           "--all", "--yes", "--allow-data-loss", "a", "--allow-data-loss", "b",
    "--allow-data-loss", "c"};

TEST(ThreeClusters, ApplySideBySidePlanEmptyAndLeaveOnlyWhatIsForeign) {
  Estate estate({three_clusters});
  World& world = estate.world;
  world.edit("storage: local-lvm", "storage: local-lvm, pool: k8s");
  estate.vault("POST", "kv/data/slipway/home/notes",
               Value::map({{"data", Value::map({{"by", "hand"}})}}));
  estate.vault("POST", "sys/auth/people", Value::map({{"type", "userpass"}}));
  estate.bucket("state").put("home/README", "not slipway's");
  estate.bucket("configs").put("other.kubeconfig", "not slipway's");
  const Value before = estate.snapshot();
  const auto in_buckets = [&] {
    return std::pair(estate.objects("state", "home/"), estate.objects("configs"));
  };
  const auto objects_before = in_buckets();

  std::size_t most_starting = 0;
  world.on_tick = [&] {
    std::set<std::string> starting;
    for (const auto& vm : world.proxmox().vms()) {
      const std::string cluster = vm.name.substr(0, 1);
      if (vm.is_running && world.site().record(cluster).bootstraps == 0) starting.insert(cluster);
    }
    most_starting = std::max(most_starting, starting.size());
  };
  ASSERT_TRUE(world.converges({"--push"}));
  world.on_tick = nullptr;
  EXPECT_EQ(most_starting, 3U);
  EXPECT_THAT(estate.objects("state", "home/"), SizeIs(5));
  for (const std::string cluster : {"a", "b", "c"}) {
    EXPECT_THAT(world.surroundings().unifi().resolve(cluster + ".example.net"), SizeIs(1));
    EXPECT_TRUE(estate.vault_secrets().contains("slipway/home/" + cluster + "/cluster"));
    EXPECT_TRUE(estate.objects("configs").contains(cluster + ".kubeconfig"));
  }

  const auto srv_targets = [&] {
    Words targets;
    for (const Value& record : world.surroundings().unifi().snapshot()["static-dns"].items()) {
      if (record["key"].text() == "_web._tcp.example.net")
        targets.push_back(record["value"].text());
    }
    return targets;
  };
  EXPECT_THAT(srv_targets(),
              testing::UnorderedElementsAre("web-b.example.net", "web-c.example.net"));

  const auto applied = in_buckets();
  world.site().clear_calls();
  world.clock().jump(24h * 30);
  EXPECT_TRUE(world.plans_nothing());
  for (const lab::Call& call : world.site().calls()) {
    EXPECT_TRUE(call.method == "GET" || is_one_of(call.service, {"talos", "kubernetes"}))
        << call.to_value();
  }
  EXPECT_EQ(in_buckets(), applied);

  ASSERT_TRUE(estate.run({"destroy", "-c", "b", "--yes", "--allow-data-loss", "b"}).is(0));
  EXPECT_TRUE(estate.run({"plan", "--exit-code", "-c", "a", "-c", "c"}).is(0));
  EXPECT_THAT(srv_targets(), testing::ElementsAre("web-c.example.net"));
  ASSERT_TRUE(estate.run(destroy_all).is(0));
  EXPECT_EQ(estate.snapshot(), before);
  EXPECT_EQ(in_buckets(), objects_before);
}

/// Each secret, and each form in which it could slip out.
class Needles {
 public:
  void add(const std::string& what, const std::string& secret) {
    ASSERT_GE(secret.size(), 12U) << what;
    for (const std::string& form : {secret, base64_encode(secret), percent_encode(secret)})
      forms_[form] = what;
    // A key is PEM inside base64, and one line of it is enough.
    const Words lines = split(base64_decode(secret).value_or(""), '\n');
    if (lines.size() > 2 && contains(lines[0], "PRIVATE KEY")) forms_[lines[1]] = what;
  }
  /// Of Talos's bundle, all but the certificates.
  void add_bundle(const std::string& what, const Value& value) {
    if (value.is_scalar() && !value.text().empty()) add(what, value.text());
    for (const Value::Entry& part : value.entries()) {
      if (part.key != "crt") add_bundle(what + "." + part.key, part.value);
    }
  }
  [[nodiscard]] std::set<std::string> found_in(const std::string& text) const {
    std::set<std::string> found;
    for (const auto& [form, what] : forms_) {
      if (contains(text, form)) found.insert(what);
    }
    return found;
  }

 private:
  std::map<std::string, std::string> forms_;
};

Needles secrets_of(Estate& estate) {
  const lab::Scenario& scenario = estate.world.scenario();
  Needles needles;
  needles.add("Proxmox token", scenario.site.proxmox.tokens.front().secret);
  needles.add("state key", estate.world.environment.at("SLIPWAY_STATE_KEY"));
  needles.add("S3 access key", scenario.s3.at(0).access_key);
  needles.add("S3 secret key", scenario.s3.at(0).secret_key);
  needles.add("Vault token", scenario.vault.value().token);
  needles.add("Doppler token", scenario.doppler.value().tokens.front().key);
  needles.add("UniFi key", scenario.unifi.value().setup.api_key);
  needles.add("git password", estate.world.environment.at("GIT_PASSWORD"));
  needles.add("a component's variable", estate.world.environment.at("WEB_PIN"));
  const Value stored = estate.vault_secrets();
  needles.add("a component's secret", stored["apps/web"]["word"].text());
  needles.add("minted token", stored["slipway/home/b/proxmox/proxmox-ccm"]["token_secret"].text());
  needles.add("spoke's token",
              parse_json(stored["slipway/home/a/spokes/b"]["config"].text())["bearerToken"].text());
  for (const std::string cluster : {"a", "b", "c"}) {
    needles.add_bundle(cluster, estate.run({"state", "export", cluster, "--json"}).json());
    const Value published = parse_yaml(estate.objects("configs").at(cluster + ".kubeconfig"));
    needles.add("published token", published["users"][0]["user"]["token"].text());
  }
  return needles;
}

TEST(ThreeClusters, ShowNoSecretInOutputStateOrFiles) {
  Estate estate({three_clusters});
  World& world = estate.world;
  std::map<std::string, std::string> haystacks;
  const auto say = [&](Words words, int status) {
    words.emplace_back("-v");
    const Outcome outcome = estate.run(words);
    EXPECT_TRUE(outcome.is(status)) << join(words, " ");
    haystacks[join(words, " ")] += outcome.out + outcome.err;
  };
  world.on_http = [&](const HttpRequest& request) {
    haystacks["URLs"] += request.url;
    if (contains(request.url, "/state/")) haystacks["every state written"] += request.body;
    return world.site().send(request);
  };
  for (const char* command : {"validate", "render", "doctor", "plan"}) say({command, "--json"}, 0);
  // A store that fails half-way leaves errors, and a rescue copy.
  world.on_tick = [&] {
    if (!world.proxmox().vms().empty()) world.fault({"service-down", "s3"});
  };
  say({"apply", "--push", "--yes"}, 1);
  world.on_tick = nullptr;
  world.fault({"clear"});
  world.pass(1min);
  say({"apply", "--push", "--yes", "--json"}, 0);
  // The lab announces a load balancer only when its clock moves.
  world.pass(3s);
  world.edit("talos: {delivery: iso}",
             "talos: {delivery: iso, patches: [{machine: {sysctls: {vm.swappiness: \"1\"}}}]}");
  for (const char* command : {"doctor", "plan", "status", "verify", "map"}) say({command}, 0);
  say({"apply", "--push", "--yes"}, 0);
  say({"backup", "c", "-o", world.path("c.backup")}, 0);
  say({"state", "list", "-c", "b"}, 0);
  haystacks["git"] = estate.platform->git({"log", "--all", "--patch"});
  haystacks["Proxmox"] = to_json(world.proxmox().snapshot());
  haystacks["UniFi"] = to_json(world.surroundings().unifi().snapshot());
  const Needles needles = secrets_of(estate);
  EXPECT_GT(needles.found_in(estate.run({"state", "export", "a"}).out).size(), 8U);

  for (const auto& entry : std::filesystem::recursive_directory_iterator(world.path(".."))) {
    const std::string path = entry.path();
    if (entry.is_regular_file() && !path.ends_with("/access-key"))
      haystacks[path] = read_file(path);
  }
  EXPECT_THAT(haystacks, testing::Contains(testing::Key(testing::HasSubstr("/rescue/"))));
  say(destroy_all, 0);
  for (const auto& [place, text] : haystacks)
    EXPECT_THAT(needles.found_in(text), IsEmpty()) << place;
}

}  // namespace
}  // namespace slipway::test
