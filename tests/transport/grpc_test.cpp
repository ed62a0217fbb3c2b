#include <atomic>

#include <gmock/gmock.h>

#include "base/text.hpp"
#include "lab/server/rpc_server.hpp"
#include "pki/certificate.hpp"
#include "transport/grpc_transport.hpp"

namespace slipway::transport {
namespace {

TEST(Grpc, StopsReadingAStreamAtItsLimitEvenIfEachMessageIsEmpty) {
  const pki::Validity validity = pki::valid_for(SystemClock().now(), 1h);
  const pki::Identity ca = pki::create_ca({"ca"}, pki::KeyType::p256, validity);
  const pki::Identity leaf = pki::issue(ca, {{"a"}, {"127.0.0.1"}, pki::Usage::server, validity});
  const lab::RpcServer server(
      {"127.0.0.1", 0, leaf.certificate, leaf.key},
      [](const RpcRequest& request) { return RpcResponse{.messages = request.messages}; });
  GrpcTransport grpc({.object = 4 * kib});
  const auto echo = [&](std::size_t count, std::size_t size) {
    return grpc.call({.host = "127.0.0.1",
                      .port = server.port(),
                      .method = "/test.Echo/Stream",
                      .messages = std::vector(count, std::string(size, 'x')),
                      .tls = {.ca = ca.certificate},
                      .timeout = 2min});
  };
  EXPECT_EQ(echo(10, 1000).code, RpcCode::resource_exhausted);
  EXPECT_EQ(echo(300, 0).code, RpcCode::resource_exhausted);
  EXPECT_THAT(echo(3, 1000).messages, testing::SizeIs(3));
}

TEST(Grpc, SendsNothingToAServerWhoseKeyIsNotAmongThoseExpected) {
  const pki::Validity validity = pki::valid_for(SystemClock().now(), 1h);
  const pki::Identity own = pki::create_ca({"own"}, pki::KeyType::p256, validity);
  const pki::Identity other = pki::create_ca({"other"}, pki::KeyType::p256, validity);
  std::atomic<int> calls = 0;
  const lab::RpcServer server({"127.0.0.1", 0, own.certificate, own.key},
                              [&](const RpcRequest& request) {
                                ++calls;
                                return RpcResponse{.messages = request.messages};
                              });
  GrpcTransport grpc;
  const auto call = [&](const std::vector<pki::Identity>& expected) {
    const auto key = [](const pki::Identity& identity) {
      return pki::inspect(identity.certificate).key_fingerprint;
    };
    return grpc
        .call({.host = "127.0.0.1",
               .port = server.port(),
               .method = "/test.Echo/Once",
               .messages = {"keys"},
               .tls = {.insecure = true, .key_fingerprints = mapped(expected, key)},
               .timeout = 2min})
        .code;
  };
  EXPECT_EQ(call({}), RpcCode::ok);
  EXPECT_EQ(call({other, own}), RpcCode::ok);
  // Not even over a connection that the earlier calls left open.
  EXPECT_EQ(call({other}), RpcCode::unavailable);
  EXPECT_EQ(calls, 2);
}

}  // namespace
}  // namespace slipway::transport
