#include "lab/kube/real/forwarder.hpp"

#include <array>
#include <cerrno>
#include <cstring>

#include <fmt/core.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include "base/error.hpp"
#include "base/random.hpp"

namespace slipway::lab::kube::real {
namespace {

constexpr int socket_flags = SOCK_NONBLOCK | SOCK_CLOEXEC;
constexpr int bind_retry_ms = 100;

sockaddr_in to_socket_address(const Endpoint& endpoint) {
  return {.sin_family = AF_INET,
          .sin_port = htons(static_cast<std::uint16_t>(endpoint.port)),
          .sin_addr = {htonl(endpoint.address.bits)}};
}

void enable(const Descriptor& socket, int level, int option) {
  const int on = 1;
  ::setsockopt(socket.get(), level, option, &on, sizeof on);
}

Descriptor open_listener(const Endpoint& endpoint) {
  Descriptor socket(::socket(AF_INET, SOCK_STREAM | socket_flags, 0));
  enable(socket, SOL_SOCKET, SO_REUSEADDR);
  const sockaddr_in address = to_socket_address(endpoint);
  if (::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      ::listen(socket.get(), SOMAXCONN) != 0) {
    throw_system_error("listen at", endpoint.str());
  }
  return socket;
}

bool must_wait() { return errno == EAGAIN || errno == EINTR; }

/// One end of a link, with the bytes read from it that the other end has yet to take.
struct Side {
  Descriptor socket;
  std::string pending = {};

  /// A side with nothing to wait for is left out, or its hang-up would end every wait at once.
  [[nodiscard]] pollfd interest(const Side& other) const {
    const int events = (pending.empty() ? POLLIN : 0) | (other.pending.empty() ? 0 : POLLOUT);
    return {events == 0 ? -1 : socket.get(), static_cast<short>(events), 0};
  }

  /// False once the link is over.
  bool pass_to(const Side& other) {
    if (pending.empty()) {
      std::array<char, 65536> buffer;
      const ssize_t count = ::recv(socket.get(), buffer.data(), buffer.size(), 0);
      if (count <= 0) return count < 0 && must_wait();
      pending.assign(buffer.data(), static_cast<std::size_t>(count));
    }
    const ssize_t sent = ::send(other.socket.get(), pending.data(), pending.size(), MSG_NOSIGNAL);
    if (sent < 0) return must_wait();
    pending.erase(0, static_cast<std::size_t>(sent));
    return true;
  }
};

}  // namespace

struct Forwarder::Link {
  Endpoint accepted_at;
  Side client;
  Side server;
};

std::string Endpoint::str() const { return fmt::format("{}:{}", address.str(), port); }

Endpoint private_endpoint() {
  std::uint32_t bits = 0;
  std::memcpy(&bits, random_bytes(sizeof bits).data(), sizeof bits);
  // In 127.128.0.0/9, and never its broadcast address.
  Endpoint endpoint{{0x7f800000 | (bits & 0x007ffffe)}};
  const Descriptor socket = open_listener(endpoint);
  sockaddr_in bound{};
  socklen_t size = sizeof bound;
  ::getsockname(socket.get(), reinterpret_cast<sockaddr*>(&bound), &size);
  endpoint.port = ntohs(bound.sin_port);
  return endpoint;
}

Forwarder::Forwarder(Endpoint target)
    : target_(target), wakeup_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!wakeup_) throw_system_error("create", "a forwarder");
  thread_ = std::thread([this] { run(); });
}

Forwarder::~Forwarder() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  ::eventfd_write(wakeup_.get(), 1);
  thread_.join();
}

void Forwarder::listen_at(std::set<Endpoint> endpoints) {
  const std::lock_guard lock(mutex_);
  wanted_ = std::move(endpoints);
  ::eventfd_write(wakeup_.get(), 1);
}

bool Forwarder::is_listening_at(const Endpoint& endpoint) const {
  const std::lock_guard lock(mutex_);
  return listeners_.contains(endpoint);
}

std::string Forwarder::problem() const {
  const std::lock_guard lock(mutex_);
  return problem_;
}

void Forwarder::run() {
  while (update_listeners()) {
    std::vector<pollfd> waits = {{wakeup_.get(), POLLIN, 0}};
    for (const Link& link : links_) {
      waits.push_back(link.client.interest(link.server));
      waits.push_back(link.server.interest(link.client));
    }
    for (const auto& [endpoint, socket] : listeners_) waits.push_back({socket.get(), POLLIN, 0});
    ::poll(waits.data(), waits.size(), problem().empty() ? -1 : bind_retry_ms);

    auto wait = waits.begin();
    if (eventfd_t count = 0; (wait++)->revents != 0) {
      // What is to be closed must not carry another byte.
      ::eventfd_read(wakeup_.get(), &count);
      continue;
    }
    for (auto link = links_.begin(); link != links_.end(); wait += 2) {
      const bool is_idle = wait[0].revents == 0 && wait[1].revents == 0;
      const bool goes_on =
          is_idle || (link->client.pass_to(link->server) && link->server.pass_to(link->client));
      link = goes_on ? std::next(link) : links_.erase(link);
    }
    for (const auto& [endpoint, socket] : listeners_) {
      if ((wait++)->revents != 0) accept_from(endpoint, socket);
    }
  }
}

/// False when it is time to stop.
bool Forwarder::update_listeners() {
  const std::lock_guard lock(mutex_);
  std::erase_if(listeners_, [&](const auto& entry) { return !wanted_.contains(entry.first); });
  links_.remove_if([&](const Link& link) { return !wanted_.contains(link.accepted_at); });
  problem_.clear();
  for (const Endpoint& endpoint : wanted_) {
    try {
      if (!listeners_.contains(endpoint)) listeners_.emplace(endpoint, open_listener(endpoint));
    } catch (const Error& error) {
      problem_ = error.what();
    }
  }
  return !is_stopping_;
}

void Forwarder::accept_from(const Endpoint& endpoint, const Descriptor& listener) {
  Descriptor client(::accept4(listener.get(), nullptr, nullptr, socket_flags));
  if (!client) return;
  Descriptor server(::socket(AF_INET, SOCK_STREAM | socket_flags, 0));
  const sockaddr_in address = to_socket_address(target_);
  if (::connect(server.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 &&
      errno != EINPROGRESS) {
    return;
  }
  enable(client, IPPROTO_TCP, TCP_NODELAY);
  enable(server, IPPROTO_TCP, TCP_NODELAY);
  links_.push_back({endpoint, {std::move(client)}, {std::move(server)}});
}

}  // namespace slipway::lab::kube::real
