#include <utility>

#include "base/text.hpp"
#include "state/cipher.hpp"
#include "tests/site/estate.hpp"

namespace slipway::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

constexpr const char* one_cluster = "clusters: {a: {network: {vlan: 10}}}\n";

/// Every command that reads state fails, saying so, and neither it nor Proxmox changes.
void expect_no_use_of_state(Estate& estate, const std::string& said) {
  const auto stored = estate.objects("state", "home/");
  estate.world.site().clear_calls();
  for (const Words& command :
       std::vector<Words>{{"plan"},
                          {"doctor"},
                          {"apply", "--yes"},
                          {"destroy", "--all", "--yes", "--allow-data-loss", "a"},
                          {"state", "list"},
                          {"state", "export", "a"},
                          {"state", "unlock", "a", "--yes"},
                          {"state", "forget", "a", "--yes", "--allow-data-loss", "a"}}) {
    EXPECT_TRUE(estate.run(command).is(1, {said})) << join(command, " ");
  }
  EXPECT_THAT(estate.world.proxmox_writes(), IsEmpty());
  EXPECT_EQ(estate.objects("state", "home/"), stored);
}

TEST(UnreadableState, IsNeitherTakenForEmptyNorOverwritten) {
  Estate estate({s3_keys, state_in_s3, one_cluster});
  ASSERT_TRUE(estate.world.converges());
  std::string& key = estate.world.environment["SLIPWAY_STATE_KEY"];
  const std::string right = std::exchange(key, state::generate_key().reveal());
  expect_no_use_of_state(estate, "does not open");
  key.clear();
  expect_no_use_of_state(estate, "SLIPWAY_STATE_KEY is not set");
  key = right;

  const std::string whole = estate.objects("state", "home/").at("home/a.state");
  std::string altered = whole;
  char& letter = altered[whole.size() - 100];
  letter = letter == 'A' ? 'B' : 'A';
  const std::pair<std::string, std::string> damage[] = {
      {whole.substr(0, whole.size() / 2), "cut short"},
      {"", "damaged"},
      {altered, "altered"},
      {replace_all(whole, "slipway-state 1", "slipway-state 2"), "has format 2"}};
  for (const auto& [bytes, said] : damage) {
    estate.bucket("state").put("home/a.state", bytes);
    expect_no_use_of_state(estate, said);
  }
  estate.bucket("state").put("home/a.state", whole);
  EXPECT_TRUE(estate.world.plans_nothing());
}

TEST(StateStore, ThatIsDownOrRefusesStopsTheRunInBoundedTime) {
  Estate estate({s3_keys, state_in_s3, one_cluster});
  World& world = estate.world;
  const auto expect_stop = [&](const std::string& said) {
    const Duration start = world.clock().elapsed();
    EXPECT_TRUE(estate.run({"apply", "--yes"}).is(1, {said}));
    EXPECT_LT(world.clock().elapsed() - start, 2min);
    EXPECT_THAT(world.proxmox_writes(), IsEmpty());
    world.fault({"clear"});
  };
  world.fault({"service-down", "s3"});
  expect_stop("s3.example.net");
  world.fault({"service-fails", "s3", "429", "always"});
  expect_stop("429");
  world.fault({"service-fails", "s3", "404", "always"});
  expect_stop("not an S3 reply");
  const std::string right = std::exchange(world.environment["AWS_SECRET_ACCESS_KEY"], "mistaken");
  expect_stop("SignatureDoesNotMatch");
  world.environment["AWS_SECRET_ACCESS_KEY"] = right;

  world.on_http = [&](const HttpRequest& request) {
    const HttpResponse response = world.site().send(request);
    return response.status == 412 ? HttpResponse{200, "OK", {{"ETag", "\"any\""}}} : response;
  };
  expect_stop("ignores If-None-Match");
  EXPECT_TRUE(estate.run({"doctor"}).is(1, {"FAIL state store", "ignores If-None-Match"}));
  world.on_http = nullptr;
  EXPECT_TRUE(estate.run({"doctor"}).is(0));
  EXPECT_THAT(estate.objects("state", "home/"), IsEmpty());
}

constexpr const char* managed_cluster =
    "clusters: {a: {network: {vlan: 10, endpoint: a.example.net, unifi: [network, route, dns]}}}\n";

TEST(Throttling, IsOutlastedAtEveryService) {
  Estate estate({s3_keys, state_in_s3, managed_cluster,
                 "secrets: {openbao: {address: https://bao.example.net, mount: kv}, doppler: {}}\n"
                 "unifi: {endpoint: https://unifi.example.net, apiKey: {doppler: UNIFI}}\n"});
  std::map<std::string, int> requests;
  estate.world.on_http = [&](const HttpRequest& request) {
    const std::string host = Url::parse(request.url).value().host;
    const bool is_throttled = is_one_of(
        host, {"s3.example.net", "bao.example.net", "unifi.example.net", "api.doppler.com"});
    if (is_throttled && requests[host]++ % 3 == 0)
      return HttpResponse{429, "", {{"Retry-After", "1"}}};
    return estate.world.site().send(request);
  };
  EXPECT_TRUE(estate.world.converges());
  EXPECT_EQ(requests.size(), 4U);
}

TEST(SecretStores, ThatAreSealedDownOrLackTheSecretStopANewClusterBeforeItsFirstWrite) {
  Estate estate(
      {openbao_keys, managed_cluster,
       "unifi: {endpoint: https://unifi.example.net, apiKey: {openbao: \"site/unifi#key\"}}\n"});
  const Value before = estate.snapshot();
  const auto expect_stop = [&](const Words& said) {
    EXPECT_TRUE(estate.run({"doctor"}).is(1, said));
    EXPECT_TRUE(estate.run({"apply", "--yes"}).is(1, said));
    EXPECT_TRUE(estate.run({"validate"}).is(0));
  };
  estate.services.set_sealed(true);
  expect_stop({"sealed"});
  estate.services.set_sealed(false);
  estate.world.fault({"service-down", "openbao"});
  expect_stop({"bao.example.net"});
  estate.world.fault({"clear"});
  estate.world.fault({"service-down", "unifi"});
  expect_stop({"unifi.example.net"});
  estate.world.fault({"clear"});
  for (const char* missing : {"{openbao: \"site/unifi#other\"}", "{openbao: \"no/such#key\"}",
                              "{env: UNSET}", "{file: absent}"}) {
    const std::string fleet = read_file(estate.world.path("fleet.yaml"));
    estate.world.edit("{openbao: \"site/unifi#key\"}", missing);
    expect_stop({"unifi.apiKey"});
    estate.world.rewrite(fleet);
  }
  EXPECT_EQ(estate.snapshot(), before);

  ASSERT_TRUE(estate.world.converges());
  estate.services.set_sealed(true);
  EXPECT_TRUE(estate.run({"plan"}).is(0, {"is unknown", "sealed"}));
  EXPECT_TRUE(
      estate.run({"destroy", "--all", "--yes", "--allow-data-loss", "a"}).is(1, {"sealed"}));
  estate.services.set_sealed(false);
  EXPECT_TRUE(estate.run({"destroy", "--all", "--yes", "--allow-data-loss", "a"}).is(0));
  EXPECT_EQ(estate.snapshot(), before);
}

Words failed_checks(Estate& estate) {
  const Value report = estate.run({"doctor", "--json"}).json();
  Words failed;
  for (const Value& check : report["checks"].items()) {
    for (const Value& error : check["errors"].items())
      failed.push_back(check["name"].text() + ": " + error["message"].text());
  }
  return failed;
}

TEST(Doctor, ChecksEachSystemAndChangesNone) {
  Estate estate({s3_keys, state_in_s3, openbao_keys, unifi_keys, managed_cluster,
                 "publish: {s3: minio, bucket: configs}\n"});
  World& world = estate.world;
  world.edit("storage: local-lvm", "storage: local-lvm, pool: k8s");
  const Value before = estate.snapshot();
  EXPECT_TRUE(
      estate.run({"doctor"})
          .is(0, {"ok   state store", "the first apply creates it", "ok   OpenBao", "ok   UniFi",
                  "ok   published kubeconfigs", "ok   Proxmox tokens and pool"}));
  EXPECT_EQ(estate.snapshot(), before);
  EXPECT_FALSE(estate.bucket("state").exists());

  world.surroundings().unifi().add("static-dns", Value::map({{"key", "a.example.net"},
                                                             {"record_type", "A"},
                                                             {"value", "10.1.1.1"},
                                                             {"enabled", true}}));
  estate.bucket("configs").put("a.kubeconfig", "someone else's");
  const Value weak = Value::map({{"id", "weak"}, {"policies", Value::list({"default"})}});
  estate.vault("POST", "auth/token/create", weak);
  world.environment["BAO_TOKEN"] = "weak";
  world.environment.erase("SLIPWAY_STATE_KEY");
  const Words failed = failed_checks(estate);
  for (const char* start : {"state store: ", "OpenBao: ", "UniFi: ", "published kubeconfigs: "}) {
    EXPECT_THAT(failed, testing::Contains(testing::StartsWith(start)));
  }
}

TEST(Doctor, AsksOnlyAnAddressThatAnsweredASecondTime) {
  World world(fleet_with({one_cluster}));
  int probes = 0;
  int answers_left = 0;
  world.on_http = [&](const HttpRequest& request) {
    if (request.url.starts_with("http://")) ++probes;
    if (request.url == "http://10.77.10.2:22/" && answers_left-- > 0) return HttpResponse{400};
    return world.site().send(request);
  };
  ASSERT_TRUE(world.run({"doctor"}).is(0));
  const int first_round = std::exchange(probes, 0);
  answers_left = 1;
  EXPECT_TRUE(world.run({"doctor"}).is(0));
  EXPECT_EQ(probes, first_round + 1);
  answers_left = 2;
  EXPECT_TRUE(world.run({"doctor"}).is(1, {"10.77.10.2 is meant for the VIP of a"}));
}

TEST(Doctor, NamesThePrivilegesThatTokensAndThePoolNeed) {
  Estate estate({"clusters: {a: {network: {vlan: 10}, components: {proxmox-ccm: {}}}}\n"},
                {.adjust = [](lab::Scenario& scenario) {
                  for (auto& grant : scenario.site.proxmox.acls) grant.role = "PVEAuditor";
                }});
  EXPECT_THAT(failed_checks(estate),
              testing::Contains(testing::AllOf(HasSubstr("Proxmox tokens and pool"),
                                               HasSubstr("Permissions.Modify"))));
  estate.world.edit(", components: {proxmox-ccm: {}}", "");
  estate.world.edit("storage: local-lvm", "storage: local-lvm, pool: k8s");
  EXPECT_THAT(failed_checks(estate),
              testing::Contains(HasSubstr("lacks Pool.Allocate on /pool/k8s")));
}

}  // namespace
}  // namespace slipway::test
