#include <fmt/core.h>
#include <gmock/gmock.h>

#include "base/encoding.hpp"
#include "base/yaml.hpp"
#include "nodeconfig/talos/credentials.hpp"
#include "nodeconfig/talos/schematic.hpp"
#include "tests/nodeconfig/support.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/paths.hpp"

namespace slipway::nodeconfig {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

void expect_base_as_talosctl(const Talosctl& talosctl, const TalosSecrets& secrets, int contract) {
  talosctl.file("secrets.yaml", to_yaml(to_value(secrets)));
  for (const auto role : {fleet::Role::control_plane, fleet::Role::worker}) {
    const BaseSettings settings = base_settings(contract, role);
    const CommandResult theirs =
        talosctl({"gen", "config", "c", settings.endpoint, "--with-secrets=secrets.yaml",
                  fmt::format("--talos-version=v1.{}", contract), "--kubernetes-version=1.33.6",
                  "--install-disk=/dev/vda", "--install-image=installer:v1", "--output=-",
                  "--with-docs=false", "--with-examples=false",
                  role == fleet::Role::worker ? "-tworker" : "-tcontrolplane"});
    ASSERT_EQ(theirs.status, 0) << theirs.err;
    EXPECT_EQ(parse_yaml_documents(base_config(settings, secrets).text().reveal()),
              parse_yaml_documents(theirs.out))
        << "contract " << contract;
  }
}

TEST(BaseConfig, EqualsWhatTalosctlGenerates) {
  const Talosctl talosctl;
  for (const int contract : {10, 11, 12}) {
    expect_base_as_talosctl(talosctl, test_secrets(), contract);
  }
}

TEST(BaseConfig, Contract13OnlyDropsTheEmptyNetwork) {
  MachineConfig expected = base_config(base_settings(12), test_secrets());
  expected.main.at("machine").erase("network");
  EXPECT_TRUE(base_config(base_settings(13), test_secrets()).text() == expected.text());
}

TEST(Secrets, TalosctlsOwnBundleIsReadAndWrittenUnchanged) {
  const Talosctl talosctl;
  const TempDir folder;
  ASSERT_EQ(talosctl({"gen", "secrets", "-o", folder / "theirs.yaml"}).status, 0);
  const Value bundle = parse_yaml(read_file(folder / "theirs.yaml"));
  const TalosSecrets theirs = secrets_from(bundle, "theirs.yaml");
  EXPECT_EQ(to_value(theirs), bundle);
  for (const auto ca : {&TalosSecrets::os_ca, &TalosSecrets::kubernetes_ca,
                        &TalosSecrets::aggregator_ca, &TalosSecrets::etcd_ca}) {
    const pki::Identity& ours = test_secrets().*ca;
    EXPECT_EQ(pki::inspect(ours.certificate).subject,
              pki::inspect((theirs.*ca).certificate).subject);
    EXPECT_EQ(ours.key.reveal().substr(0, 30), (theirs.*ca).key.reveal().substr(0, 30));
  }
  const Time now = SystemClock().now();
  const TlsSettings admin = talos_credentials(theirs, now);
  EXPECT_EQ(pki::verification_failure(admin.client_certificate, admin.ca, {now}), std::nullopt);
}

TEST(Secrets, AnOldBundleKeepsItsAesKey) {
  TalosSecrets old = test_secrets();
  std::swap(old.aescbc_key, old.secretbox_key);
  const TalosSecrets read = secrets_from(to_value(old), "old.yaml");
  const Value cluster = base_config(base_settings(12), read).main["cluster"];
  EXPECT_EQ(cluster["aescbcEncryptionSecret"].text(), old.aescbc_key.reveal());
  EXPECT_FALSE(cluster.contains("secretboxEncryptionSecret"));
}

TEST(Secrets, EveryFaultOfABundleIsNamedAndNoneQuoted) {
  Value bundle = to_value(test_secrets());
  bundle.at("cluster").erase("id");
  bundle.at("cluster").set("secret", "hunter2");
  bundle.at("secrets").set("bootstraptoken", "hunter2").set("aescbcencryptionsecret", "hunter2");
  Value& certs = bundle.at("certs");
  certs.at("etcd").set("key", certs["k8s"]["key"]);
  certs.at("os").set("crt", base64_encode("hunter2"));
  certs.at("k8saggregator").set("key", "hunter2!");
  const Error error =
      test::error_from([&] { secrets_from(parse_yaml(to_yaml(bundle)), "s.yaml"); });
  EXPECT_EQ(error.kind(), ErrorKind::bad_input);
  for (const char* part :
       {"cluster.id is missing", "s.yaml:2:11: error: cluster.secret is not 32 bytes",
        "bootstraptoken is not 6", "cannot be set together", "certs.etcd.key does not belong",
        "certs.os.crt is not a certificate", "certs.k8saggregator.key is not base64"}) {
    EXPECT_THAT(error.what(), HasSubstr(part));
  }
  EXPECT_THAT(error.what(), Not(HasSubstr("hunter2")));
  EXPECT_THAT(test::error_from([] { secrets_from(parse_yaml("context: c"), "s.yaml"); }).what(),
              HasSubstr("no Talos bundle"));
  EXPECT_THAT(test::error_from([] { secrets_from(parse_yaml("sops: {}"), "s.yaml"); }).what(),
              HasSubstr("still encrypted"));
}

TEST(Credentials, AreReadByTalosctlAndKubectl) {
  const Time now = SystemClock().now();
  const Talosctl talosctl;
  talosctl.file("admin", to_yaml(talosconfig("c", test_secrets(), {"127.0.0.2"}, {}, now)));
  const CommandResult info = talosctl({"config", "info", "--talosconfig=admin", "-ojson"});
  ASSERT_EQ(info.status, 0) << info.err;
  EXPECT_THAT(parse_yaml(info.out)["roles"].to_strings(), ElementsAre("os:admin"));
  EXPECT_THAT(parse_yaml(info.out)["endpoints"].to_strings(), ElementsAre("127.0.0.2"));

  const TempDir folder;
  const TlsSettings admin = kubernetes_credentials(test_secrets().kubernetes_ca, now);
  write_file(folder / "config", to_yaml(kubeconfig("c", "https://127.0.0.2:6443", admin)));
  const CommandResult view = run({{test::tool("kubectl"), "--kubeconfig", folder / "config",
                                   "config", "view", "--minify", "--raw"}});
  const Value user = parse_yaml(view.out)["users"].items().at(0);
  EXPECT_EQ(user["name"].text(), "admin@c");
  const std::string certificate = *base64_decode(user["user"]["client-certificate-data"].text());
  EXPECT_EQ(pki::inspect(certificate).subject, (pki::Subject{"admin", {"system:masters"}}));
  EXPECT_TRUE(pki::key_matches(certificate,
                               Secret(*base64_decode(user["user"]["client-key-data"].text()))));
}

TEST(Credentials, CanStillBeMintedAfterDecades) {
  const Time later = SystemClock().now() + 30 * pki::one_year;
  for (const TlsSettings& admin : {talos_credentials(test_secrets(), later),
                                   kubernetes_credentials(test_secrets().kubernetes_ca, later)}) {
    EXPECT_EQ(pki::verification_failure(admin.client_certificate, admin.ca,
                                        {later - 10min, "", pki::Usage::client}),
              std::nullopt);
  }
}

TEST(Schematic, HasThePublishedIds) {
  const std::string iscsi = "siderolabs/iscsi-tools";
  const std::string tools = "siderolabs/util-linux-tools";
  const std::pair<Schematic, const char*> cases[] = {
      {{}, "376567988ad370138ad8b2698212367b8edcb69b5fd68c80be1f2ec7d603b4ba"},
      {{{}, {"noapic", "nolapic"}},
       "9cba8e32753f91a16c1837ab8abf356af021706ef284aef07380780177d9a06c"},
      {{{iscsi, tools}}, "613e1592b2da41ae5e265e8789429f22e121aab91cb4deb6bc3c0b6262961245"},
      {schematic_for({}), "ce4c980550dd2ab1b17bbf2b08801c7eb59418eafe8f279833297925d67c7515"},
      {schematic_for({{tools, "siderolabs/qemu-guest-agent", iscsi, tools}}),
       "88d1f7a5c4f1d3aba7df787c448c1d3d008ed29cfb34af53fa0df4336a56040b"},
  };
  for (const auto& [schematic, id] : cases) EXPECT_EQ(schematic.id(), id) << schematic.text();
}

TEST(Schematic, QuotesArgumentsAsGoDoes) {
  // talosctl writes lists with the same library as the factory.
  const std::vector<std::string> arguments = {"-console", "console=ttyS0,115200",
                                              "a: b",     "a:b",
                                              "#x",       "*x",
                                              "it's",     "'x",
                                              "1",        "1.5",
                                              "0x10",     "1_000",
                                              "no",       "nO",
                                              "-",        "x:",
                                              "~",        "a=\"b\"",
                                              "{x}"};
  const Talosctl talosctl;
  const Value config =
      Value::map({{"machine", Value::map({{"certSANs", Value::strings(arguments)}})}});
  const CommandResult theirs = talosctl(
      {"machineconfig", "patch", talosctl.file("a.yaml", to_yaml(config)), "-pdebug: true"});
  const std::string text = Schematic{.kernel_args = arguments}.text();
  EXPECT_THAT(theirs.out, HasSubstr(text.substr(text.find("        - "))));
}

TEST(Schematic, BootImageAndInstallerShareSchematicPlatformAndVersion) {
  const TalosImage image{"https://factory.example.net:8443", "abc", {1, 12, 6}};
  EXPECT_EQ(image.url("iso"),
            "https://factory.example.net:8443/image/abc/v1.12.6/nocloud-amd64.iso");
  EXPECT_EQ(image.installer(), "factory.example.net:8443/nocloud-installer/abc:v1.12.6");
}

}  // namespace
}  // namespace slipway::nodeconfig
