#include <gmock/gmock.h>

#include "base/digest.hpp"
#include "base/encoding.hpp"
#include "base/text.hpp"
#include "pki/certificate.hpp"
#include "tests/support/errors.hpp"

namespace slipway::pki {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

Time now() { return *parse_time("2026-03-01T12:00:00Z"); }

Identity new_ca(KeyType type, const Subject& subject = {.organizations = {"talos"}}) {
  return create_ca(subject, type, valid_for(now(), 10 * one_year));
}

TEST(Key, ConvertsBetweenLabelsWithoutChanging) {
  const std::pair<KeyType, std::string> cases[] = {
      {KeyType::ed25519, "ED25519"}, {KeyType::p256, "EC"}, {KeyType::rsa, "RSA"}};
  for (const auto& [type, label] : cases) {
    const Secret key = generate_key(type, 1024);
    const Secret labelled = to_talos_pem(key);
    EXPECT_THAT(key.reveal(), StartsWith("-----BEGIN PRIVATE KEY-----\n"));
    EXPECT_THAT(labelled.reveal(), StartsWith("-----BEGIN " + label + " PRIVATE KEY-----\n"));
    EXPECT_EQ(to_pkcs8(labelled), key);
    EXPECT_EQ(to_talos_pem(labelled), labelled);
    EXPECT_EQ(key_type(labelled), type);
    EXPECT_EQ(public_key(labelled), public_key(key));
  }
}

TEST(Key, RefusesOtherTextWithoutQuotingIt) {
  for (const char* text : {"", "hunter2", "-----BEGIN PRIVATE KEY-----\nhunter2\n"}) {
    EXPECT_THAT(test::error_from([&] { to_pkcs8(Secret(text)); }).what(),
                AllOf(HasSubstr("private key"), Not(HasSubstr("hunter2"))));
  }
}

TEST(Certificate, CarriesWhatWasAskedFor) {
  const Identity ca = new_ca(KeyType::ed25519);
  const Subject subject{"system:node:" + std::string(60, 'n'), {"a, b", "os:admin"}};
  const Identity leaf = issue(ca, {.subject = subject,
                                   .hosts = {"cp-1", "10.0.0.1", "fd00::1", "a,IP:1.2.3.4"},
                                   .validity = valid_for(now(), 24h)});
  const CertificateInfo info = inspect(leaf.certificate);
  EXPECT_EQ(info.subject, subject);
  EXPECT_EQ(info.issuer, inspect(ca.certificate).subject);
  EXPECT_THAT(info.dns_names, ElementsAre("cp-1", "a,IP:1.2.3.4"));
  EXPECT_THAT(info.ip_addresses, ElementsAre("10.0.0.1", "fd00::1"));
  EXPECT_EQ(format_time(info.validity.not_before), "2026-03-01T11:00:00Z");
  EXPECT_EQ(format_time(info.validity.not_after), "2026-03-02T12:00:00Z");
  EXPECT_EQ(info.key_type, KeyType::p256);
  EXPECT_FALSE(info.is_ca);
  EXPECT_TRUE(inspect(ca.certificate).is_ca);
  EXPECT_EQ(info.fingerprint, sha256_hex(*base64_decode(split(leaf.certificate, '-')[10])));
  EXPECT_TRUE(key_matches(leaf.certificate, leaf.key));
  EXPECT_FALSE(key_matches(leaf.certificate, ca.key));
}

TEST(Certificate, IsTrustedOnlyForItsCaTimeHostAndUsage) {
  const Identity cas[] = {new_ca(KeyType::ed25519), new_ca(KeyType::rsa),
                          new_ca(KeyType::p256, {})};
  const Identity stranger = new_ca(KeyType::ed25519);
  for (const auto& ca : cas) {
    const Identity leaf = issue(ca, {.subject = {.common_name = "common"},
                                     .hosts = {"cp-1", "10.0.0.1"},
                                     .validity = valid_for(now(), 24h)});
    const auto verdict = [&](const std::string& trusted, const Expectation& expected) {
      return verification_failure(leaf.certificate, trusted, expected).value_or("trusted");
    };
    const std::pair<Expectation, const char*> cases[] = {
        {{now(), "cp-1", Usage::server}, "trusted"},
        {{now() - 30min, "10.0.0.1"}, "trusted"},
        {{now() - 2h}, "not yet valid"},
        {{now() + 25h}, "expired"},
        {{now(), "common"}, "mismatch"},
        {{now(), "10.0.0.2"}, "mismatch"},
        {{now(), "", Usage::client}, "purpose"},
        {{now(), "", Usage::server_and_client}, "purpose"},
    };
    for (const auto& [expected, text] : cases) {
      EXPECT_THAT(verdict(ca.certificate, expected), HasSubstr(text));
    }
    EXPECT_NE(verdict(stranger.certificate, {now()}), "trusted");
    EXPECT_NE(verdict("", {now()}), "trusted");
    EXPECT_EQ(verdict(stranger.certificate + ca.certificate, {now()}), "trusted");
  }
}

TEST(Certificate, IsNotSignedWithAnotherCasKey) {
  const Identity mixed{new_ca(KeyType::p256).certificate, generate_key(KeyType::p256)};
  EXPECT_THAT(test::error_from([&] { issue(mixed, {.validity = valid_for(now(), 1h)}); }).what(),
              HasSubstr("the CA's key"));
}

}  // namespace
}  // namespace slipway::pki
