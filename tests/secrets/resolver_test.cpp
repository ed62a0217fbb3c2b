#include "secrets/resolver.hpp"

#include <gmock/gmock.h>

#include "lab/doppler/simulator.hpp"
#include "lab/services/vault.hpp"
#include "lab/site/manual_clock.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/hooked_transport.hpp"
#include "transport/curl_transport.hpp"

namespace slipway::secrets {
namespace {

using fleet::SecretRef;
using test::error_from;
using testing::HasSubstr;

SecretRef in_env(const std::string& name, const std::string& place = "a.key") {
  return {.name = name, .place = place};
}

SecretRef in_openbao(const std::string& path, const std::string& key,
                     const std::string& place = "a.key") {
  return {.source = "openbao", .name = path, .key = key, .place = place};
}

SecretRef in_doppler(const std::string& name, const std::string& place = "a.key") {
  return {.source = "doppler", .name = name, .place = place};
}

struct Resolving : testing::Test {
  Resolver resolver() { return {fleet, environment, http, clock}; }
  void use_doppler(const SecretRef& token = in_env("DOPPLER", "secrets.doppler.token")) {
    use({.name = "doppler", .texts = {{"project", ""}, {"config", ""}}, .token = token});
  }
  void use_openbao(const std::string& address, const std::string& ca, const std::string& mount,
                   const SecretRef& token = in_env("BAO", "secrets.openbao.token")) {
    use({.name = "openbao",
         .texts = {{"address", address}, {"mount", mount}, {"namespace", ""}},
         .token = token});
    fleet.stores.back().tls.ca = ca;
  }
  void use(const fleet::StoreSettings& store) {
    std::erase_if(fleet.stores, [&](const auto& other) { return other.name == store.name; });
    fleet.stores.push_back(store);
  }

  fleet::Fleet fleet;
  Environment environment = {
      {"BAO", "lab-vault-token"}, {"DOPPLER", "dp.st.prd.lab"}, {"WRONG", "nope"}, {"EMPTY", ""}};
  lab::doppler::Simulator doppler{
      {.secrets = {{"A", "alpha"}, {"B", "${A}-beta"}, {"BAO", "lab-vault-token"}}}};
  transport::CurlTransport curl;
  int calls = 0;
  test::HookedTransport http{[this](const HttpRequest& request) {
    ++calls;
    return request.url.starts_with("https://127.") ? curl.send(request) : doppler.handle(request);
  }};
  ManualClock clock;
};

TEST_F(Resolving, ReadsTheEnvironmentAndFilesWithoutOpeningAStore) {
  use_doppler();
  Resolver secrets = resolver();
  SecretRef variable = in_env("EMPTY");
  EXPECT_FALSE(secrets.find(variable));
  const Error error = error_from([&] { secrets.resolve(variable); });
  EXPECT_STREQ(error.what(), "a.key: {env: EMPTY} is missing or empty");
  EXPECT_THAT(error.hint(), HasSubstr("set EMPTY in the environment"));
  variable.fallbacks = {"UNSET", "WRONG"};
  EXPECT_EQ(secrets.resolve(variable).reveal(), "nope");
  EXPECT_EQ(secrets.resolve(fleet::TextOrRef{"plain"}).reveal(), "plain");

  const TempDir folder;
  const auto in_file = [&](const std::string& name) {
    return SecretRef{.source = "file", .name = name, .path = folder / name};
  };
  const std::pair<std::string, std::string> files[] = {
      {"token\n", "token"}, {"token\r\n", "token"}, {" a b ", " a b "}, {"a\nb\n", "a\nb\n"}};
  int count = 0;
  for (const auto& [content, expected] : files) {
    const std::string name = std::to_string(++count);
    write_file(folder / name, content);
    EXPECT_EQ(secrets.resolve(in_file(name)).reveal(), expected);
  }
  EXPECT_FALSE(secrets.find(in_file("missing")));
  make_directories(folder / "folder");
  EXPECT_THAT(error_from([&] { secrets.find(in_file("folder")); }).what(),
              HasSubstr("{file: folder}: cannot"));
  EXPECT_EQ(calls, 0);
}

TEST_F(Resolving, AsksDopplerOnceAndOutlastsThrottling) {
  use_doppler();
  Resolver secrets = resolver();
  doppler.faults().failures = 100;
  const Error throttled = error_from([&] { secrets.find(in_doppler("A")); });
  EXPECT_EQ(throttled.kind(), ErrorKind::transient);
  EXPECT_THAT(throttled.what(), HasSubstr("a.key: {doppler: A}: cannot read Doppler's secrets"));
  EXPECT_EQ(calls, 4);
  EXPECT_EQ(clock.elapsed(), 3s) << "as Retry-After says";

  doppler.faults().failures = 2;
  EXPECT_EQ(secrets.resolve(in_doppler("B")).reveal(), "alpha-beta");
  EXPECT_EQ(secrets.resolve(in_doppler("A")).reveal(), "alpha");
  EXPECT_FALSE(secrets.find(in_doppler("C")));
  EXPECT_EQ(calls, 7);

  use_doppler(in_env("WRONG"));
  EXPECT_THAT(error_from([&] { resolver().find(in_doppler("A")); }).what(),
              HasSubstr("Invalid Auth token"));
}

TEST_F(Resolving, RefusesCyclesAndStoresThatAreNotThere) {
  EXPECT_THAT(error_from([&] { resolver().find(in_openbao("a", "b")); }).what(),
              HasSubstr("has no secrets.openbao"));
  use_doppler(in_openbao("doppler", "token", "secrets.doppler.token"));
  use_openbao("https://bao.test", "", "kv", in_doppler("BAO", "secrets.openbao.token"));
  const Error error = error_from([&] { resolver().find(in_doppler("A")); });
  EXPECT_EQ(error.kind(), ErrorKind::bad_input);
  EXPECT_THAT(error.what(), HasSubstr("cycle: secrets.doppler.token needs secrets.openbao.token "
                                      "needs secrets.doppler.token"));
  EXPECT_EQ(calls, 0);
}

TEST_F(Resolving, ReadsBothKvVersionsOfRealVaultAndTakesNoFaultForMissing) {
  std::optional<lab::Vault> vault(lab::VaultOptions{.mounts = {{"old", 1}, {"team/new", 2}}});
  const Value content = Value::map({{"word", "sesame"}, {"pin", 1234}});
  vault->call("POST", "team/new/config", Value::map({{"cas_required", true}}));
  use_doppler();
  for (const char* mount : {"old", "team/new"}) {
    use_openbao(vault->origin(), vault->ca(), mount, in_doppler("BAO", "secrets.openbao.token"));
    Resolver secrets = resolver();
    secrets.openbao().write_secret("a b/c?d", Value::map({{"word", "older"}}));
    secrets.openbao().write_secret("a b/c?d", content);
    EXPECT_EQ(secrets.resolve(in_openbao("a b/c?d", "word")).reveal(), "sesame") << mount;
    const int before = calls;
    EXPECT_EQ(secrets.resolve(in_openbao("a b/c?d", "pin")).reveal(), "1234");
    EXPECT_FALSE(secrets.find(in_openbao("a b/c?d", "other")));
    EXPECT_EQ(calls, before);
    EXPECT_FALSE(secrets.find(in_openbao("nothing", "word")));
    EXPECT_EQ(error_from([&] { secrets.find(in_openbao("../sys", "a")); }).kind(),
              ErrorKind::bad_input);
  }
  vault->call("DELETE", "team/new/data/a%20b/c%3Fd");
  EXPECT_FALSE(resolver().find(in_openbao("a b/c?d", "word")));
  resolver().openbao().write_secret("a b/c?d", content);
  EXPECT_TRUE(resolver().find(in_openbao("a b/c?d", "word")));

  const auto failure = [&] { return error_from([&] { resolver().find(in_openbao("a", "b")); }); };
  use_openbao(vault->origin(), vault->ca(), "typo");
  EXPECT_THAT(failure().what(), HasSubstr(R"(has no mount "typo")"));
  use_openbao(vault->origin(), vault->ca(), "old/below");
  EXPECT_THAT(failure().what(), HasSubstr("is not a KV mount"));
  use_openbao(vault->origin(), vault->ca(), "old", in_env("WRONG"));
  EXPECT_THAT(failure().what(), HasSubstr("permission denied"));
  use_openbao(vault->origin(), vault->ca(), "old");
  vault->seal();
  EXPECT_THAT(failure().what(), HasSubstr("is sealed"));
  EXPECT_THAT(failure().hint(), HasSubstr("unseal it"));
  vault.reset();
  EXPECT_THAT(failure().what(), HasSubstr("a.key: {openbao: a#b}: cannot reach"));
}

}  // namespace
}  // namespace slipway::secrets
