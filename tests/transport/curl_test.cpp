#include <atomic>

#include <gmock/gmock.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "lab/server/http_server.hpp"
#include "pki/certificate.hpp"
#include "tests/support/errors.hpp"
#include "transport/curl_transport.hpp"

namespace slipway::transport {
namespace {

using Cause = TransportError::Cause;

class Curl : public testing::Test {
 protected:
  HttpResponse answer(const HttpRequest& request) {
    ++requests;
    if (request.url.ends_with("/drop")) throw TransportError(Cause::interrupted, "");
    if (request.url.ends_with("/moved")) return {302, "Found", {{"Location", "/"}}};
    if (request.url.ends_with("/595")) return {595, "no route to host"};
    if (request.url.ends_with("/cut"))
      return {200, "OK", {{"Content-Length", "99"}, {"Connection", "close"}}, "half"};
    if (request.url.ends_with("/headers"))
      return {200, "OK", Headers(100, {"X-Padding", std::string(4000, 'x')})};
    return {.body = "<" + request.body + ">"};
  }
  [[nodiscard]] HttpRequest to(const std::string& path, const std::string& method = "GET") const {
    return {.method = method, .url = server->origin() + path, .tls = {.ca = ca.certificate}};
  }
  TransportError failure_of(const HttpRequest& request) {
    try {
      curl.send(request);
    } catch (const TransportError& error) {
      return error;
    }
    throw Error("the request succeeded");
  }

  pki::Validity validity = pki::valid_for(SystemClock().now(), 1h);
  pki::Identity ca = pki::create_ca({"ca"}, pki::KeyType::p256, validity);
  pki::Identity leaf = pki::issue(ca, {{"pve"}, {"127.0.0.1"}, pki::Usage::server, validity});
  std::atomic<int> requests = 0;
  std::optional<lab::HttpServer> server{
      std::in_place, lab::Endpoint{"127.0.0.1", 0, leaf.certificate, leaf.key},
      [this](const HttpRequest& request) { return answer(request); }, lab::HttpHabits::pveproxy()};
  CurlTransport curl;
  TempDir folder;
};

TEST_F(Curl, TrustsByCaByFingerprintOrWhenTold) {
  const std::string other(64, '0');
  for (const TlsSettings& tls :
       {TlsSettings{.ca = ca.certificate},
        TlsSettings{.fingerprints = {other, pki::inspect(leaf.certificate).fingerprint}},
        TlsSettings{.insecure = true}}) {
    EXPECT_EQ(curl.send({.url = server->origin(), .tls = tls}).status, 200);
  }
}

TEST_F(Curl, SendsNothingToAServerItDoesNotTrustEvenAfterAnInsecureCall) {
  curl.send({.url = server->origin(), .tls = {.insecure = true}});
  const std::string fingerprint = pki::inspect(leaf.certificate).fingerprint;
  for (const TlsSettings& tls :
       {TlsSettings{}, TlsSettings{.fingerprints = {std::string(64, '0')}},
        TlsSettings{.ca = pki::create_ca({"ca"}, pki::KeyType::p256, validity).certificate}}) {
    const TransportError error = failure_of({.url = server->origin(), .tls = tls});
    EXPECT_EQ(error.cause(), Cause::untrusted);
    EXPECT_THAT(to_lower(replace_all(error.what() + error.hint(), ":", "")),
                testing::HasSubstr(fingerprint));
  }
  EXPECT_EQ(requests, 1);
}

TEST_F(Curl, TellsARequestThatWasNeverSentFromOneThatMayHaveRun) {
  EXPECT_EQ(failure_of(to("/drop", "POST")).cause(), Cause::interrupted);
  const HttpRequest late = to("/", "POST");
  server.reset();
  EXPECT_EQ(failure_of(late).cause(), Cause::unreachable);
  EXPECT_TRUE(failure_of(late).is_closed_port());
}

TEST_F(Curl, NeverRepeatsAWriteWhenAKeptConnectionDrops) {
  curl.send(to("/"));
  EXPECT_EQ(failure_of(to("/drop", "POST")).cause(), Cause::interrupted);
  EXPECT_EQ(requests, 2);
}

TEST_F(Curl, KeepsTheStatusLinesText) {
  EXPECT_EQ(curl.send(to("/595")).reason, "no route to host");
}

TEST_F(Curl, UploadsAFileInAWayThatPveproxyTakes) {
  const std::string content(3 << 20, 'x');
  write_file(folder / "image", content);
  HttpRequest request = to("/", "POST");
  request.body = "head";
  request.body_file = folder / "image";
  request.body_tail = "tail";
  EXPECT_TRUE(curl.send(request).body == "<head" + content + "tail>");
}

TEST_F(Curl, FollowsRedirectsOnlyForADownloadAndNoticesOneCutShort) {
  HttpRequest request = to("/moved");
  EXPECT_EQ(curl.send(request).status, 302);
  request.download_to = folder / "file";
  EXPECT_EQ(curl.send(request).status, 200);
  EXPECT_EQ(read_file(folder / "file"), "<>");
  request.url = server->origin() + "/cut";
  EXPECT_EQ(failure_of(request).cause(), Cause::interrupted);
}

TEST_F(Curl, StopsReadingAReplyAtTheLimitForItsKind) {
  CurlTransport strict({.document = 1 * kib, .object = 2 * kib, .download = 3 * kib});
  const auto expect_limit = [&](HttpRequest request, Bytes limit) {
    request.body.assign(static_cast<std::size_t>(limit) - 2, 'x');
    EXPECT_EQ(strict.send(request).status, 200);
    request.body += 'x';
    EXPECT_THAT(test::error_from([&] { strict.send(request); }).what(),
                testing::HasSubstr("is larger than " + describe_size(limit)));
  };
  HttpRequest request = to("/", "POST");
  expect_limit(request, 1 * kib);
  request.headers = {{"Accept", "application/octet-stream"}};
  expect_limit(request, 2 * kib);
  request.download_to = folder / "file";
  expect_limit(request, 3 * kib);
  EXPECT_THAT(test::error_from([&] { curl.send(to("/headers")); }).what(),
              testing::HasSubstr("is larger than"));
}

TEST_F(Curl, SendsNoHeaderThatWouldBeSplitOrCut) {
  for (const char end : {'\n', '\r', '\0'}) {
    HttpRequest request = to("/");
    request.headers = {{"X-Token", std::string("a") + end + "b: c"}};
    EXPECT_THROW(curl.send(request), Error);
  }
  EXPECT_EQ(requests, 0);
}

}  // namespace
}  // namespace slipway::transport
