#include <filesystem>

#include <gmock/gmock.h>

#include "base/json.hpp"
#include "base/text.hpp"
#include "pki/certificate.hpp"
#include "tests/harness/world.hpp"

namespace slipway::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

/// An empty folder, and one host with a self-signed certificate and an address on the LAN.
class Init : public testing::Test {
 protected:
  explicit Init(const std::function<void(lab::proxmox::ClusterSetup&)>& change =
                    [](auto& /*as it is*/) {})
      : world(example_fleet("quickstart"), {.scenario = {.hosts = 1},
                                            .adjust =
                                                [&](lab::Scenario& scenario) {
                                                  scenario.site.system_trusts_proxmox = false;
                                                  change(scenario.site.proxmox);
                                                }}),
        token(world.environment.at("PROXMOX_VE_API_TOKEN")),
        fingerprint(
            pki::inspect(world.site().http_endpoints().front().identity.certificate).fingerprint) {
    remove_path(world.path("fleet.yaml"));
    world.environment.erase("PROXMOX_VE_ENDPOINT");
    world.on_http = [this](const HttpRequest& request) {
      was_token_sent = was_token_sent || !find_header(request.headers, "Authorization").empty();
      HttpResponse response = world.site().send(request);
      if (!request.url.ends_with("/network") || !response.ok()) return response;
      Value reply = parse_json(response.body);
      for (Value& bridge : reply.at("data").edit_items()) {
        if (bridge["iface"].text() == "vmbr0")
          bridge.set("cidr", "192.168.1.10/24").set("gateway", "192.168.1.1");
      }
      response.body = to_json(reply);
      return response;
    };
  }

  /// With flags that are enough, and these in place of them or beside them.
  Outcome init(std::map<std::string, std::string> flags = {}) {
    flags.insert({{"--endpoint", "pve.example.net"},
                  {"--fingerprint", fingerprint},
                  {"--vip", "192.168.1.40"},
                  {"--nodes", "192.168.1.41-192.168.1.59"}});
    Words words = {"init"};
    for (const auto& [flag, value] : flags) {
      if (!value.empty()) words.insert(words.end(), {flag, value});
    }
    return world.run(words);
  }
  Words files() const { return list_directory(world.path("")); }
  Value fleet() { return world.run({"validate", "--json"}).json(); }

  World world;
  std::string token;
  std::string fingerprint;
  bool was_token_sent = false;
};

TEST_F(Init, AtATerminalLeadsFromNothingToACluster) {
  world.environment.erase("PROXMOX_VE_API_TOKEN");
  world.has_terminal = true;
  const std::string id = token.substr(0, token.find('='));
  const std::string secret = token.substr(token.find('=') + 1);
  world.answers = {"nowhere.example.net",
                   "https://pve.example.net:8006/#v1:0:18",
                   "y",  // Proxmox
                   id + "=wrong",
                   id,
                   secret,  // token
                   "Home Lab",
                   "",
                   "",  // names
                   "2",
                   "",
                   "",  // size
                   "",
                   "",
                   "",
                   "",  // network
                   "",
                   "192.168.1.10",
                   "10.0.0.1",
                   "192.168.1.40",  // VIP
                   "192.168.1.40-192.168.1.59",
                   "192.168.1.41-192.168.1.42",
                   "192.168.1.41-192.168.1.59",
                   "",
                   "treafik",
                   "none"};
  const Outcome outcome = world.run({"init"});
  ASSERT_TRUE(outcome.is(0, {"cannot connect", to_upper(fingerprint.substr(0, 2)) + ":",
                             "odd number", "collides with the host pve1", "outside the subnet",
                             "only 2 of 4", "did you mean \"traefik\"", "slipway doctor"}));
  EXPECT_THAT(world.answers, IsEmpty());
  EXPECT_THAT(outcome.out + outcome.err, Not(HasSubstr(secret)));
  EXPECT_THAT(world.proxmox_writes(), IsEmpty());

  EXPECT_THAT(files(), ElementsAre(".env", ".gitignore", "fleet.schema.json", "fleet.yaml"));
  namespace fs = std::filesystem;
  EXPECT_EQ(fs::status(world.path(".env")).permissions(),
            fs::perms::owner_read | fs::perms::owner_write);
  const std::string text = read_file(world.path("fleet.yaml"));
  EXPECT_THAT(text, testing::StartsWith("# yaml-language-server: $schema=fleet.schema.json\n"));
  EXPECT_THAT(text, Not(HasSubstr(secret)));
  EXPECT_LT(split(text, '\n').size(), 35U);
  EXPECT_EQ(read_file(world.path("fleet.schema.json")), world.run({"schema"}).out);

  EXPECT_TRUE(world.run({"doctor"}).is(0));
  ASSERT_TRUE(world.converges());
  EXPECT_EQ(world.kube("home").list({"v1", "Node"}).size(), 3U);
}

TEST_F(Init, SendsNoTokenToACertificateThatIsNotConfirmed) {
  EXPECT_TRUE(init({{"--fingerprint", ""}})
                  .is(2, {"add --fingerprint " + to_upper(fingerprint.substr(0, 2))}));
  EXPECT_TRUE(init({{"--fingerprint", std::string(64, 'a')}}).is(1, {"another fingerprint"}));
  world.has_terminal = true;
  world.answers = {""};
  EXPECT_TRUE(init({{"--fingerprint", ""}}).is(1, {"no token was sent"}));
  EXPECT_FALSE(was_token_sent);
  EXPECT_TRUE(init().is(1, {"stopped; nothing was written"}));
  EXPECT_THAT(files(), IsEmpty());
}

TEST_F(Init, FlagsAnswerEveryQuestion) {
  world.environment.erase("PROXMOX_VE_API_TOKEN");
  const TempDir elsewhere;
  write_file(elsewhere / "token", token + "\n");
  world.has_terminal = true;
  ASSERT_TRUE(init({{"--token-file", elsewhere / "token"},
                    {"--name", "true"},
                    {"-c", "no"},
                    {"--storage", "local-lvm"},
                    {"--image-storage", "local"},
                    {"--bridge", "vmbr0"},
                    {"--control-planes", "3"},
                    {"--workers", "0"},
                    {"--vlan", "20"},
                    {"--subnet", "10.0.20.0/24"},
                    {"--gateway", "10.0.20.254"},
                    {"--nameserver", "1.1.1.1,9.9.9.9"},
                    {"--vip", "10.0.20.5"},
                    {"--nodes", "10.0.20.16/28"},
                    {"--load-balancers", "10.0.20.100-10.0.20.110"},
                    {"--gitops-repo", "https://git.example.net/me/fleet.git"},
                    {"--engine", "flux"},
                    {"--component", "metallb, traefik"}})
                  .is(0));
  const Value made = fleet();
  const Value& cluster = made["clusters"]["no"];
  EXPECT_EQ(made["name"], Value("true"));
  EXPECT_EQ(cluster["engine"].text(), "flux");
  EXPECT_EQ(cluster["network"]["vlan"].text(), "20");
  EXPECT_EQ(cluster["network"]["gateway"].text(), "10.0.20.254");
  EXPECT_THAT(cluster["network"]["nameservers"].to_strings(), ElementsAre("1.1.1.1", "9.9.9.9"));
  EXPECT_THAT(to_json(cluster["network"]["loadBalancers"]), HasSubstr("10.0.20.100-10.0.20.110"));
  EXPECT_TRUE(cluster["components"].contains("traefik"));
}

TEST_F(Init, TakesEachComponentThatItOffers) {
  for (const char* name :
       {"metrics-server", "metallb", "traefik", "cilium", "kube-prometheus-stack"}) {
    remove_path(world.path("fleet.yaml"));
    ASSERT_TRUE(init({{"--component", std::string("metallb,") + name},
                      {"--load-balancers", "192.168.1.60-192.168.1.69"}})
                    .is(0))
        << name;
    EXPECT_TRUE(fleet()["clusters"]["home"]["components"].contains(name));
  }
}

TEST_F(Init, NamesTheFlagThatIsMissingOrWrongAndWritesNothing) {
  const std::pair<std::string, std::string> mistakes[] = {
      {"--endpoint", ""},
      {"--endpoint", "http://pve.example.net:8006"},
      {"--fingerprint", "AB:CD"},
      {"--vip", ""},
      {"--vip", "192.168.1.1"},
      {"--vip", "192.168.1.255"},
      {"--nodes", ""},
      {"--nodes", "192.168.1.5-192.168.1.20"},
      {"--name", "a\nproxmox: {}"},
      {"--cluster", "A"},
      {"--storage", "local"},
      {"--bridge", "vmbr9"},
      {"--control-planes", "2"},
      {"--workers", "many"},
      {"--vlan", "5000"},
      {"--subnet", "192.168.1.7/24"},
      {"--gateway", "10.0.0.1"},
      {"--nameserver", "dns"},
      {"--gitops-repo", "https://me:hunter2@git.example.net/x.git"},
      {"--engine", "helm"},
      {"--component", "nfs"},
      {"--load-balancers", "192.168.1.50-192.168.1.70"}};
  for (const auto& [flag, value] : mistakes) {
    const Outcome outcome = init({{flag, value}});
    EXPECT_TRUE(outcome.is(3, {flag})) << value;
    EXPECT_THAT(outcome.err, Not(HasSubstr("hunter2")));
  }
  EXPECT_TRUE(init({{"--component", "metallb"}}).is(3, {"--load-balancers is needed"}));
  world.environment.erase("PROXMOX_VE_API_TOKEN");
  EXPECT_TRUE(init().is(3, {"PROXMOX_VE_API_TOKEN"}));
  EXPECT_THAT(files(), IsEmpty());
}

TEST_F(Init, NeverOverwritesAFile) {
  std::filesystem::create_symlink(world.path("nowhere"), world.path("fleet.yaml"));
  EXPECT_TRUE(init().is(1, {"never overwrites"}));
  EXPECT_THAT(files(), ElementsAre("fleet.yaml"));

  remove_path(world.path("fleet.yaml"));
  write_file(world.path(".gitignore"), "*.o\n");
  EXPECT_TRUE(init().is(0, {"the token was not saved"}));
  EXPECT_FALSE(path_exists(world.path(".env")));

  const std::map<std::string, std::string> theirs = {
      {".gitignore", "*.o\n.env\n"}, {".env", "OTHER=1\n"}, {"fleet.schema.json", "{}"}};
  remove_path(world.path("fleet.yaml"));
  for (const auto& [name, content] : theirs) write_file(world.path(name), content);
  EXPECT_TRUE(init().is(0, {".env is left as it is"}));
  for (const auto& [name, content] : theirs) EXPECT_EQ(read_file(world.path(name)), content);
}

class InitOnASmallHost : public Init {
 protected:
  InitOnASmallHost()
      : Init([](lab::proxmox::ClusterSetup& setup) {
          setup.hosts.front().memory = 8 * gib;
          setup.storages.push_back({"nas", "nfs", {"images", "iso"}, true, 9000 * gib});
          setup.bridges.push_back({.name = "a0", .port = ""});
          setup.tokens.push_back({"new@pve!blind", "00000000-0000-0000-0000-000000000000", true});
        }) {}
};

TEST_F(InitOnASmallHost, ChoosesWhatFits) {
  ASSERT_TRUE(init().is(0));
  const Value proxmox = fleet()["proxmox"];
  EXPECT_EQ(proxmox["storage"].text(), "local-lvm");
  EXPECT_EQ(proxmox["imageStorage"].text(), "local");
  EXPECT_EQ(proxmox["bridge"].text(), "vmbr0");
  ASSERT_TRUE(world.converges());
  EXPECT_EQ(world.kube("home").list({"v1", "Node"}).size(), 1U);
}

TEST_F(InitOnASmallHost, SaysHowToLetANewTokenSee) {
  world.environment["PROXMOX_VE_API_TOKEN"] = "new@pve!blind=00000000-0000-0000-0000-000000000000";
  EXPECT_TRUE(init().is(
      1, {"sees no storage", "--roles PVEAuditor --users 'new@pve' --tokens 'new@pve!blind'"}));
  world.proxmox().administer(
      "PUT", "/access/acl",
      {{"path", "/"}, {"roles", "PVEAuditor"}, {"users", "new@pve"}, {"tokens", "new@pve!blind"}});
  EXPECT_TRUE(init().is(0));
  EXPECT_TRUE(world.run({"doctor"}).is(1, {"pveum role add"}));
}

}  // namespace
}  // namespace slipway::test
