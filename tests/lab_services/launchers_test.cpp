#include <gmock/gmock.h>

#include "base/json.hpp"
#include "lab/services/minio.hpp"
#include "lab/services/vault.hpp"

namespace slipway::lab {
namespace {

TEST(RealMinio, TakesItsKeysOverTlsAndNoOthers) {
  const Minio minio;
  const TempDir scratch;
  write_file(scratch / "ca", minio.ca());
  const auto make_bucket = [&](const std::string& secret) {
    return run({{"curl", "-sS", "--noproxy", "*", "--cacert", scratch / "ca", "--aws-sigv4",
                 "aws:amz:us-east-1:s3", "-u", minio.options().access_key + ":" + secret, "-X",
                 "PUT", "-w", "%{http_code}", minio.origin() + "/bucket"}})
        .out;
  };
  EXPECT_THAT(make_bucket("another-secret"), testing::HasSubstr("SignatureDoesNotMatch"));
  EXPECT_EQ(make_bucket(minio.options().secret_key), "200");
}

TEST(RealVault, ServesBothKvVersionsAndKeepsThemAcrossASeal) {
  Vault vault({.mounts = {{"old", 1}, {"team/new", 2}}});
  const auto read = [&](const std::string& path) {
    return vault.send(
        {.url = "/v1/" + path, .headers = {{"X-Vault-Token", vault.options().token}}});
  };
  const Value secret = Value::map({{"password", "open sesame"}});
  vault.put("old", "a/b", secret);
  vault.put("team/new", "a/b", secret);
  vault.seal();
  EXPECT_EQ(read("old/a/b").status, 503);
  vault.unseal();
  EXPECT_EQ(parse_json(read("old/a/b").body)["data"], secret);
  EXPECT_EQ(parse_json(read("team/new/data/a/b").body)["data"]["data"], secret);
  EXPECT_THAT(vault.origin(), testing::StartsWith("https://127.0.0.1:"));
}

}  // namespace
}  // namespace slipway::lab
