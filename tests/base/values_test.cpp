#include <random>

#include <gmock/gmock.h>

#include "base/clock.hpp"
#include "base/digest.hpp"
#include "base/encoding.hpp"
#include "base/ipv4.hpp"
#include "base/masking.hpp"
#include "base/size.hpp"
#include "base/text.hpp"
#include "base/url.hpp"
#include "base/version.hpp"

namespace slipway {
namespace {

TEST(Size, NeedsAUnitAndCountsInPowersOfTwo) {
  for (const char* text : {"8G", "8GB", "8Gi", "8GiB", "8192Mi"})
    EXPECT_EQ(parse_size(text), 8 * gib) << text;
  EXPECT_EQ(parse_size("1.5Gi"), 1536 * mib);
  for (const char* text : {"8", "", "Gi", "-1Gi", "8X", "1e3Gi", "99999999999999999999Ti"})
    EXPECT_EQ(parse_size(text), std::nullopt) << text;
  EXPECT_EQ(format_size(1536 * mib), "1536Mi");
}

TEST(Addresses, ReadOnlyWhatIsUnambiguous) {
  EXPECT_EQ(Ipv4::parse("10.0.0.1")->bits, 0x0A000001U);
  for (const char* text : {"10.0.1", "10.0.0.256", "010.0.0.1", "10.0.0.1 ", "1.2.3.4.5"})
    EXPECT_FALSE(Ipv4::parse(text)) << text;
  EXPECT_EQ(Cidr::parse("10.0.1.7/23")->range().str(), "10.0.0.0-10.0.1.255");
  EXPECT_EQ(Cidr::parse("0.0.0.0/0")->range().size(), 1ULL << 32);
  EXPECT_FALSE(Cidr::parse("10.0.0.0/33"));
  EXPECT_FALSE(IpRange::parse("10.0.0.9-10.0.0.1"));
}

TEST(Versions, OrderByNumberWithPreReleasesFirst) {
  const auto of = [](const char* text) { return Version::parse(text).value(); };
  EXPECT_LT(of("1.9.9"), of("v1.10.0-rc.1"));
  EXPECT_LT(of("v1.10.0-rc.1"), of("v1.10.0"));
  EXPECT_EQ(of("1.34.3+k3s1").str(), "v1.34.3+k3s1");
  EXPECT_FALSE(Version::parse("1.34"));
}

TEST(Times, ReadAnyOffsetAndPrintInUtc) {
  EXPECT_EQ(format_time(parse_time("2026-03-01T01:30:00.25+02:00").value()),
            "2026-02-28T23:30:00Z");
  EXPECT_FALSE(parse_time("yesterday"));
  EXPECT_FALSE(parse_time("2026-03-01T01:30:00.1e300Z"));
  EXPECT_EQ(format_duration(124s), "2m04s");
}

TEST(Urls, HaveAPortAndNoCredentials) {
  EXPECT_EQ(Url::parse("https://pve.example:8006/a?b=c")->origin(), "https://pve.example:8006");
  EXPECT_EQ(Url::parse("https://pve.example")->port, 443);
  for (const char* text : {"pve.example", "ftp://a", "https://me:pw@a", "https://a:70000"})
    EXPECT_FALSE(Url::parse(text)) << text;
}

TEST(Urls, KeepTheirHostAsWritten) {
  for (const std::string host : {"10.0.0.1.nip.io", "010.0.0.1", "a_b", "[fd00:0:0::1]"}) {
    EXPECT_EQ(Url::parse("http://" + host + ":81/{a}|%").value().host, host);
    EXPECT_EQ(HostPort::parse(host + ":80").value().port, 80);
    EXPECT_FALSE(HostPort::parse(host).value().port);
  }
  for (const char* text : {"", ":80", "a:", "a:0", "a:b", "a/b", "me@a", "a%41", "::1", "[abc]"})
    EXPECT_FALSE(HostPort::parse(text)) << text;
}

TEST(Encodings, TakeWhatOthersWrite) {
  EXPECT_EQ(base64_decode("-_8"), "\xFB\xFF");
  EXPECT_EQ(base64_decode("+/\r\n8=\n"), "\xFB\xFF");
  for (const char* text : {"A", "AA=A", "AA*A", "AAé"}) EXPECT_FALSE(base64_decode(text)) << text;
  EXPECT_EQ(percent_encode("a/ é~"), "a%2F%20%C3%A9~");
  EXPECT_EQ(percent_decode("%2f+%zz%4"), "/+%zz%4");
}

TEST(Encodings, GiveBackAnyBytes) {
  std::mt19937 random(2);
  for (int round = 0; round < 500; ++round) {
    std::string bytes(random() % 40, ' ');
    for (char& byte : bytes) byte = static_cast<char>(random());
    ASSERT_EQ(base64_decode(base64_encode(bytes)), bytes);
    const Parameters pairs{{"key", bytes}, {bytes + "k", "a+b&c=d"}};
    ASSERT_EQ(decode_parameters(encode_parameters(pairs)), pairs);
  }
}

TEST(Encodings, JoinThePiecesOfALongText) {
  std::string bytes(500'000, ' ');
  std::ranges::generate(
      bytes, [random = std::mt19937(3)]() mutable { return static_cast<char>(random()); });
  const std::string text = base64_encode(bytes);
  EXPECT_EQ(text.find_first_of(std::string_view("=\0", 2)), text.size() - 1);
  EXPECT_TRUE(base64_decode(text) == bytes);
}

TEST(Masking, HidesWhatAUrlHoldsHoweverManyAreInsideIt) {
  EXPECT_EQ(mask_credentials("see https://me:pw@a/b/https://you:pw@c/d?key=1 and why?"),
            "see https://(secret)@a/b/https://(secret)@c/d?(secret) and why?");
  std::string nested;
  for (int count = 0; count < 200'000; ++count) nested += "://";
  EXPECT_TRUE(mask_credentials(nested) == nested);
}

TEST(Digests, MatchThePublishedVectors) {
  EXPECT_THAT(sha256_hex("abc"), testing::StartsWith("ba7816bf8f01cfea"));
  EXPECT_THAT(hex_encode(hmac_sha256("Jefe", "what do ya want for nothing?")),
              testing::StartsWith("5bdcc146bf60754e"));
}

TEST(Text, FromOutsideCannotDriveTheTerminal) {
  EXPECT_EQ(printable("a\x1b[2J\nb\r").find_first_of("\x1b\n\r"), std::string::npos);
  EXPECT_LT(printable(std::string(9999, 'x')).size(), 600U);
}

TEST(Text, SuggestsOnlyNearMisses) {
  EXPECT_EQ(closest_match("memroy", {"cores", "memory"}), "memory");
  EXPECT_EQ(closest_match("banana", {"cores", "memory"}), std::nullopt);
}

}  // namespace
}  // namespace slipway
