
#include <arpa/inet.h>
#include <gmock/gmock.h>
#include <sys/socket.h>

#include "lab/process/http_client.hpp"
#include "lab/run/listeners.hpp"
#include "lab/server/connection.hpp"
#include "pki/certificate.hpp"
#include "tests/support/errors.hpp"
#include "transport/grpc_transport.hpp"

namespace slipway::lab {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

struct Authority {
  pki::Validity validity = pki::valid_for(SystemClock().now(), 1h);
  pki::Identity ca = pki::create_ca({"ca"}, pki::KeyType::ed25519, validity);

  [[nodiscard]] pki::Identity issue(pki::Usage usage) const {
    return pki::issue(ca, {{"leaf"}, {"127.0.0.1"}, usage, validity, pki::KeyType::ed25519});
  }
  [[nodiscard]] Endpoint endpoint(bool checks_clients = false) const {
    const pki::Identity server = issue(pki::Usage::server);
    return {"127.0.0.1", 0, server.certificate, server.key, checks_clients ? ca.certificate : ""};
  }
  [[nodiscard]] TlsSettings client() const {
    const pki::Identity identity = issue(pki::Usage::client);
    return {.ca = ca.certificate,
            .client_certificate = identity.certificate,
            .client_key = identity.key};
  }
};

/// All that the server sends until it closes the connection.
std::string converse(const HttpServer& server, const std::string& bytes) {
  Descriptor socket(::socket(AF_INET, SOCK_STREAM, 0));
  const sockaddr_in place{
      AF_INET, htons(static_cast<std::uint16_t>(server.port())), {htonl(INADDR_LOOPBACK)}};
  EXPECT_EQ(::connect(socket.get(), reinterpret_cast<const sockaddr*>(&place), sizeof place), 0);
  Connection connection(std::move(socket));
  connection.write(bytes);
  std::string reply;
  while (connection.read(reply)) {
  }
  return reply;
}

HttpResponse by_path(const HttpRequest& request) {
  if (request.url.ends_with("/595")) return {595, "VM 100 not running\nsecond line"};
  if (request.url.ends_with("/401")) return {401, "No ticket"};
  if (request.url.ends_with("/throw")) throw Error("broken");
  if (request.url.ends_with("/drop")) throw TransportError(TransportError::Cause::interrupted, "");
  return {.body = "<" + request.body + ">"};
}

TEST(HttpServer, HasTheHabitsOfPveproxyOnlyWhenAsked) {
  const std::string last = "GET /last HTTP/1.1\r\nConnection: close\r\n\r\n";
  const std::string chunked =
      "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n";
  const std::string post = "POST / HTTP/1.1\r\nContent-Length: 2\r\n";
  const struct {
    std::string request;
    testing::Matcher<std::string> ordinary;
    testing::Matcher<std::string> pveproxy;
  } cases[] = {
      {chunked, HasSubstr("<hi>"), StartsWith("HTTP/1.1 501 chunked transfer encoding not")},
      {post + "Expect: 100-continue\r\n\r\nhi", StartsWith("HTTP/1.1 100"),
       StartsWith("HTTP/1.1 200")},
      {post + "\r\nhi", EndsWith("<>"), EndsWith("<>")},
      {post + "Content-Type: multipart/form-data\r\n\r\nhi", EndsWith("<>"), EndsWith("<hi>")},
      {"GET /595 HTTP/1.1\r\n\r\n", EndsWith("<>"),
       "HTTP/1.1 595 VM 100 not running\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"},
      {"GET /401 HTTP/1.1\r\n\r\n", HasSubstr("Length: 0"), Not(HasSubstr("Length"))},
      {"HEAD / HTTP/1.1\r\n\r\n", HasSubstr("Alive\r\n\r\nHTTP"), HasSubstr("Length: 2")},
      {"GET / HTTP/1.1\r\nX: " + std::string(9000, 'x') + "\r\n\r\n", EndsWith("<>"),
       HasSubstr("413")},
      {"GET /throw HTTP/1.1\r\n\r\n", StartsWith("HTTP/1.1 500 broken"), EndsWith("broken")},
      {"GET /drop HTTP/1.1\r\n\r\n", IsEmpty(), IsEmpty()},
      {"not http\r\n\r\n", StartsWith("HTTP/1.1 400"), StartsWith("HTTP/1.1 400")},
  };
  const HttpServer ordinary({}, by_path);
  const HttpServer pveproxy({}, by_path, HttpHabits::pveproxy());
  for (const auto& c : cases) {
    EXPECT_THAT(converse(ordinary, c.request + last), c.ordinary) << c.request;
    EXPECT_THAT(converse(pveproxy, c.request + last), c.pveproxy) << c.request;
  }
}

TEST(HttpServer, ClosesIdleAndWornConnections) {
  const std::string get = "GET / HTTP/1.1\r\n\r\n";
  EXPECT_THAT(converse(HttpServer({}, by_path, {.idle_timeout = 500ms}), get),
              HasSubstr("Keep-Alive"));
  EXPECT_THAT(converse(HttpServer({}, by_path, {.requests_per_connection = 2}), get + get + get),
              EndsWith("Connection: close\r\n\r\n<>"));
}

TEST(HttpServer, TakesALargeBodyOverTlsAndKeepsTheConnection) {
  const Authority authority;
  const HttpServer server(authority.endpoint(), by_path, HttpHabits::pveproxy());
  HttpClient client;
  const std::string body(std::size_t{20} << 20, 'x');
  const TlsSettings trust{authority.ca.certificate};
  EXPECT_TRUE(
      client.send({.method = "PUT", .url = server.origin(), .body = body, .tls = trust}).body ==
      "<" + body + ">");
  EXPECT_EQ(client.send({.url = server.origin() + "/595", .tls = trust}).reason,
            "VM 100 not running");
  EXPECT_EQ(server.connections(), 1);
  EXPECT_THAT(converse(server, "GET /a HTTP/1.1\r\nHost: pve:8006\r\n\r\n"),
              StartsWith("HTTP/1.1 301 Moved Permanently\r\nLocation: https://pve:8006/a\r\n"));
}

TEST(HttpServer, ChecksClientCertificates) {
  const Authority authority;
  const HttpServer server(authority.endpoint(true), [](const HttpRequest& request) {
    return HttpResponse{.body = request.tls.client_certificate};
  });
  const TlsSettings known = authority.client();
  EXPECT_EQ(HttpClient().send({.url = server.origin(), .tls = known}).body,
            known.client_certificate);
  TlsSettings foreign = Authority().client();
  foreign.ca = known.ca;
  for (const TlsSettings& tls : {TlsSettings{known.ca}, foreign}) {
    EXPECT_THROW(HttpClient().send({.url = server.origin(), .tls = tls}), TransportError);
  }
}

RpcResponse reverse_messages(const RpcRequest& request) {
  if (request.method == "/t.T/Fail") return {RpcCode::not_found, "no such thing: é"};
  if (request.method == "/t.T/Who") {
    return {.messages = {request.tls.client_certificate, request.metadata.find("node")->second}};
  }
  return {.messages = {request.messages.rbegin(), request.messages.rend()}};
}

TEST(RpcServer, StreamsBothWaysAndKnowsItsCaller) {
  const Authority authority;
  const RpcServer server(authority.endpoint(true), reverse_messages);
  transport::GrpcTransport client;
  const TlsSettings tls = authority.client();
  const auto call = [&](const std::string& method, const std::vector<std::string>& messages) {
    return client.call({"127.0.0.1", server.port(), method, messages, {{"node", "n1"}}, tls});
  };
  const std::string large(std::size_t{5} << 20, 'x');
  EXPECT_TRUE(
      (call("/t.T/Echo", {"", large, "c"}).messages == std::vector<std::string>{"c", large, ""}));
  EXPECT_THAT(call("/t.T/Who", {""}).messages, testing::ElementsAre(tls.client_certificate, "n1"));
  const RpcResponse failure = call("/t.T/Fail", {""});
  EXPECT_EQ(failure.code, RpcCode::not_found);
  EXPECT_EQ(failure.error, "no such thing: é");
  EXPECT_EQ(client.call({"127.0.0.1", server.port(), "/t.T/Echo", {""}, {}, {tls.ca}}).code,
            RpcCode::unavailable);
}

TEST(Servers, RefuseAnAddressThatIsTaken) {
  const RpcServer first({}, reverse_messages);
  const Endpoint taken{.port = first.port()};
  EXPECT_THAT(test::error_from([&] { RpcServer(taken, reverse_messages); }).what(),
              HasSubstr(taken.str()));
  EXPECT_THAT(test::error_from([&] { HttpServer(taken, by_path); }).what(),
              HasSubstr("Address already in use"));
}

TEST(Listeners, TakeANewCertificateWithoutAGap) {
  const Authority before;
  const Authority after;
  const int port = free_port();
  Listeners listeners;
  const auto serve_as = [&](const Authority& authority) {
    WantedListener wanted{.endpoint = authority.endpoint(), .rpc = reverse_messages};
    wanted.endpoint.port = port;
    EXPECT_THAT(listeners.update({wanted}), testing::IsEmpty());
  };
  const auto answers = [&](const Authority& authority, transport::GrpcTransport& client) {
    const RpcRequest request{"127.0.0.1", port, "/t.T/Echo", {""}, {}, {authority.ca.certificate}};
    return client.call(request).code == RpcCode::ok;
  };
  transport::GrpcTransport early;
  transport::GrpcTransport late;
  serve_as(before);
  EXPECT_TRUE(answers(before, early));
  serve_as(after);
  EXPECT_TRUE(answers(before, early)) << "its connection stays open";
  EXPECT_TRUE(answers(after, late));
  EXPECT_FALSE(answers(before, late));
}

}  // namespace
}  // namespace slipway::lab
