#include "fleet/load/literal_secrets.hpp"

#include <gmock/gmock.h>

#include "base/files.hpp"
#include "base/json.hpp"
#include "base/yaml.hpp"
#include "fleet/load/to_value.hpp"
#include "tests/fleet/sample.hpp"
#include "tests/support/paths.hpp"

namespace slipway::fleet::sample {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr const char* gitops = "/gitops: {repo: 'https://g.example.net/r.git'}\n";

TEST(LiteralSecrets, AreFoundByTheirKeyOrTheirForm) {
  for (const auto& [values, path] : std::vector<std::pair<std::string, std::string>>{
           {"adminPassword: hunter2", "adminPassword"},
           {"db: {password: 123456}", "db.password"},
           {"env: {GF_SMTP_PASSWORD: x1}", "env.GF_SMTP_PASSWORD"},
           {"env: [{name: A, value: b}, {name: API_TOKEN, value: x1}]", "env[1].value"},
           {"oidc: {client_secret: abc}", "oidc.client_secret"},
           {"s3: {secretKey: minioadmin}", "s3.secretKey"},
           {"smtp_pass: abc", "smtp_pass"},
           {"apiKey: /abc+def/gh=", "apiKey"},
           {"url: 'postgres://app:abc@db/app'", "url"},
           {"args: [--verbose, --api-token=abc]", "args[1]"},
           {R"(config: "[smtp]\nuser = me\npassword = abc\n")", "config"},
           {R"(json: '{"apiKey":"abc"}')", "json"},
           {R"(pem: "-----BEGIN EC PRIVATE KEY-----\nabc")", "pem"},
           {"pem: LS0tLS1CRUdJTiBQUklWQVRFIEtFWS0tLS0t", "pem"},
           {"note: use ghp_" + std::string(36, 'a'), "note"}}) {
    EXPECT_THAT(literal_secrets(parse_yaml(values)), testing::ElementsAre(path)) << values;
  }
}

TEST(LiteralSecrets, AreNotWhatOnlyNamesOrStandsForOne) {
  for (const char* values :
       {"{existingSecret: db, secretName: db, passwordKey: admin-password, tlsSecret: web-tls}",
        "{password: '', token: null, automountServiceAccountToken: true, useSecret: 'false'}",
        "{password: '${DB_PASSWORD}', clientSecret: $oidc.secret, token: '{{ .Values.t }}'}",
        "{bearer_token: /var/run/secrets/token, maxTokens: 4096, bypass: all}",
        "env: [{name: TOKEN, valueFrom: {secretKeyRef: {name: a, key: b}}}]",
        "{url: 'postgres://app:$(PASSWORD)@db/app', image: 'registry.example.net/token:1.2'}",
        R"y(config: "password = sys.env(P)\ntoken = local.file.t.content\n")y",
        R"(ca: "-----BEGIN CERTIFICATE-----\nabc")"}) {
    EXPECT_THAT(literal_secrets(parse_yaml(values)), IsEmpty()) << values;
  }
}

TEST(LiteralSecrets, AreNoneOfTheChartsOwnDefaults) {
  REQUIRE_UPSTREAM();
  int charts = 0;
  for (const std::string& name : list_directory(test::upstream_path("chart-values"))) {
    if (!name.ends_with(".json")) continue;
    const Value values =
        parse_json(read_file(test::upstream_path("chart-values/" + name)))["values"];
    EXPECT_THAT(literal_secrets(values), IsEmpty()) << name;
    EXPECT_EQ(without_public_marks(values), values) << name;
    ++charts;
  }
  EXPECT_GT(charts, 25);
}

TEST(LiteralSecrets, AreRefusedOnTheirWayToGitAndNeverShown) {
  const std::string grafana = "components: {grafana: {values: {adminPassword: hunter2}}}";
  const std::vector<Diagnostic> errors = errors_in(file(gitops + grafana));
  ASSERT_EQ(errors.size(), 1U);
  EXPECT_THAT(render(errors[0]),
              testing::AllOf(HasSubstr("adminPassword of grafana's values"),
                             HasSubstr("{public: TEXT}"), Not(HasSubstr("hunter2"))));
  // With no engine it goes straight to the cluster.
  const Fleet direct = sample::load(grafana);
  EXPECT_EQ(direct.clusters[0].components[0].values["adminPassword"], "hunter2");
  EXPECT_THAT(to_json(to_value(direct)), Not(HasSubstr("hunter2")));
}

TEST(LiteralSecrets, PassWhenMarkedPublicOrWhenTheyNameTheComponentsSecret) {
  const Fleet fleet =
      sample::load(std::string(gitops) +
                   "components: {grafana: {secrets: {db: {word: {env: W}}}, values: "
                   "{token: {public: demo}, secret: db, host: {public: a.example.net}}}}");
  const Value wanted = parse_yaml("{token: demo, secret: db, host: {public: a.example.net}}");
  EXPECT_EQ(fleet.clusters[0].find_component("grafana")->values, wanted);
  EXPECT_EQ(to_value(fleet)["clusters"]["a"]["components"]["grafana"]["values"], wanted);
}

TEST(ValidateJson, MasksNodesSettingsButNotWhatIsNoSecret) {
  const std::string disk = "/dev/disk/by-id/nvme-WD_BLACK_SN850X_HS_2000GB_23ABCD456789XYZ";
  const std::string shown = to_json(to_value(sample::load(
      "talos: {kernelArgs: [x.password=hidden1], patches: ["
      "{machine: {registries: {config: {ghcr.io: {auth: {password: hidden2}}}}, env: {A: hidden3}, "
      "disks: [{device: " +
      disk +
      "}]}, cluster: {inlineManifests: [{name: n, contents: hidden4}], "
      "apiServer: {extraArgs: {token-auth-file: shown1}}}}, "
      "[{op: add, path: /machine/registries/config/x/auth/password, value: hidden5}]]}")));
  EXPECT_THAT(shown, Not(HasSubstr("hidden")));
  EXPECT_THAT(shown, testing::AllOf(HasSubstr(disk), HasSubstr("shown1")));
  EXPECT_THAT(
      to_json(to_value(sample::load("distribution: k3s\ntemplate: 9000\ncloudInit: {password: "
                                    "hidden1, write_files: [{path: /a, content: hidden2}]}\n"
                                    "k3s: {config: {etcd-s3-secret-key: hidden3}}"))),
      Not(HasSubstr("hidden")));
}

}  // namespace
}  // namespace slipway::fleet::sample
