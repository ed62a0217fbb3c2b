#include "lab/server/connection.hpp"

#include <array>
#include <cerrno>
#include <vector>

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/error.hpp"

namespace slipway::lab {
namespace {

using Bio = std::unique_ptr<BIO, decltype(&BIO_free)>;

Bio reader_of(const std::string& text) {
  return {BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free};
}

std::vector<std::shared_ptr<X509>> read_certificates(const std::string& pem) {
  std::vector<std::shared_ptr<X509>> certificates;
  const Bio reader = reader_of(pem);
  while (X509* next = PEM_read_bio_X509(reader.get(), nullptr, nullptr, nullptr)) {
    certificates.emplace_back(next, X509_free);
  }
  return certificates;
}

std::shared_ptr<SSL_CTX> tls_context(const Endpoint& endpoint) {
  if (endpoint.certificate.empty()) return nullptr;
  std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  const auto chain = read_certificates(endpoint.certificate);
  const std::shared_ptr<EVP_PKEY> key(
      PEM_read_bio_PrivateKey(reader_of(endpoint.key.reveal()).get(), nullptr, nullptr, nullptr),
      EVP_PKEY_free);
  if (chain.empty() || !key || SSL_CTX_use_certificate(context.get(), chain[0].get()) != 1 ||
      SSL_CTX_use_PrivateKey(context.get(), key.get()) != 1 ||
      SSL_CTX_check_private_key(context.get()) != 1) {
    throw Error("cannot listen on " + endpoint.str() + ": its certificate and key are no pair");
  }
  for (std::size_t i = 1; i < chain.size(); ++i) {
    SSL_CTX_add1_chain_cert(context.get(), chain[i].get());
  }
  for (const auto& authority : read_certificates(endpoint.client_ca)) {
    X509_STORE_add_cert(SSL_CTX_get_cert_store(context.get()), authority.get());
  }
  if (!endpoint.client_ca.empty()) {
    const int demand =
        endpoint.client_certificate_is_optional ? 0 : SSL_VERIFY_FAIL_IF_NO_PEER_CERT;
    SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER | demand, nullptr);
  }
  // OpenSSL fails a resumed handshake that verifies clients unless the context has a name.
  const unsigned char name = 1;
  SSL_CTX_set_session_id_context(context.get(), &name, 1);
  return context;
}

void turn_on(const Descriptor& socket, int level, int option) {
  const int on = 1;
  ::setsockopt(socket.get(), level, option, &on, sizeof on);
}

Descriptor listen_at_path(const std::string& path) {
  sockaddr_un place{.sun_family = AF_UNIX};
  if (path.size() >= sizeof place.sun_path) {
    throw Error("cannot listen on " + path + ": the path is too long", "set a shorter TMPDIR");
  }
  path.copy(place.sun_path, path.size());
  Descriptor socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (::bind(socket.get(), reinterpret_cast<sockaddr*>(&place), sizeof place) != 0 ||
      ::listen(socket.get(), SOMAXCONN) != 0) {
    throw_system_error("listen on", path);
  }
  return socket;
}

}  // namespace

Connection::Connection(Descriptor socket) : socket_(std::move(socket)) {
  turn_on(socket_, IPPROTO_TCP, TCP_NODELAY);
}

void Connection::set_timeout(Duration timeout) {
  const timeval limit{timeout.count() / 1000, timeout.count() % 1000 * 1000};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) {
    ::setsockopt(socket_.get(), SOL_SOCKET, option, &limit, sizeof limit);
  }
}

bool Connection::starts_with_tls_record() const {
  char first = 0;
  return ::recv(socket_.get(), &first, 1, MSG_PEEK) == 1 && first == SSL3_RT_HANDSHAKE;
}

bool Connection::start_tls(SSL_CTX& context) {
  tls_.reset(SSL_new(&context), SSL_free);
  return SSL_set_fd(tls_.get(), socket_.get()) == 1 && SSL_accept(tls_.get()) == 1;
}

std::string Connection::client_certificate() const {
  X509* certificate = tls_ ? SSL_get0_peer_certificate(tls_.get()) : nullptr;
  if (certificate == nullptr) return {};
  const Bio writer(BIO_new(BIO_s_mem()), BIO_free);
  PEM_write_bio_X509(writer.get(), certificate);
  char* text = nullptr;
  const long size = BIO_get_mem_data(writer.get(), &text);
  return {text, static_cast<std::size_t>(size)};
}

bool Connection::read(std::string& buffer) {
  std::array<char, 65536> block;
  const ssize_t count = tls_ ? SSL_read(tls_.get(), block.data(), static_cast<int>(block.size()))
                             : ::recv(socket_.get(), block.data(), block.size(), 0);
  if (count > 0) buffer.append(block.data(), static_cast<std::size_t>(count));
  return count > 0;
}

bool Connection::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const std::string_view block = bytes.substr(0, std::size_t{1} << 20);
    const ssize_t count = tls_ ? SSL_write(tls_.get(), block.data(), static_cast<int>(block.size()))
                               : ::send(socket_.get(), block.data(), block.size(), MSG_NOSIGNAL);
    if (count <= 0) return false;
    bytes.remove_prefix(static_cast<std::size_t>(count));
  }
  return true;
}

void Connection::finish() {
  if (tls_) SSL_shutdown(tls_.get());
  ::shutdown(socket_.get(), SHUT_WR);
  // Closing with input unread would send a reset, which can overtake the last reply.
  set_timeout(1s);
  std::array<char, 65536> ignored;
  while (::recv(socket_.get(), ignored.data(), ignored.size(), 0) > 0) {
  }
}

void Connection::cut() const { ::shutdown(socket_.get(), SHUT_RDWR); }

ListeningSocket::ListeningSocket(const Endpoint& endpoint) : tls_(tls_context(endpoint)) {
  if (endpoint.address.starts_with('/')) {
    socket_ = listen_at_path(endpoint.address);
    return;
  }
  socket_ = Descriptor(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in place{.sin_family = AF_INET,
                    .sin_port = htons(static_cast<std::uint16_t>(endpoint.port))};
  if (::inet_pton(AF_INET, endpoint.address.c_str(), &place.sin_addr) != 1) {
    throw Error("cannot listen on " + endpoint.str() + ": not an IPv4 address");
  }
  turn_on(socket_, SOL_SOCKET, SO_REUSEADDR);
  auto* generic = reinterpret_cast<sockaddr*>(&place);
  socklen_t size = sizeof place;
  if (::bind(socket_.get(), generic, size) != 0 || ::listen(socket_.get(), SOMAXCONN) != 0 ||
      ::getsockname(socket_.get(), generic, &size) != 0) {
    throw_system_error("listen on", endpoint.str());
  }
  port_ = ntohs(place.sin_port);
}

std::shared_ptr<Connection> ListeningSocket::accept() const {
  while (true) {
    Descriptor accepted(::accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (accepted) return std::make_shared<Connection>(std::move(accepted));
    if (errno == EINVAL) return nullptr;
    // Out of descriptors, or a client that gave up: both pass.
    SystemClock().sleep(10ms);
  }
}

void ListeningSocket::stop() const { ::shutdown(socket_.get(), SHUT_RDWR); }

int free_port(const std::string& address) { return ListeningSocket({.address = address}).port(); }

}  // namespace slipway::lab
