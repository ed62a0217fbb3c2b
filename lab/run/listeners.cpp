#include "lab/run/listeners.hpp"

namespace slipway::lab {
namespace {

/// Talos gives apid a new certificate when its addresses change, and apid keeps serving.
bool is_renewal(const Endpoint& open, Endpoint wanted) {
  if (open.certificate.empty() || wanted.certificate.empty()) return false;
  wanted.certificate = open.certificate;
  wanted.key = open.key;
  return wanted == open;
}

}  // namespace

std::vector<std::string> Listeners::update(const std::vector<WantedListener>& wanted) {
  std::map<std::string, const WantedListener*> by_socket;
  for (const WantedListener& listener : wanted)
    by_socket.emplace(listener.endpoint.str(), &listener);

  for (auto next = open_.begin(); next != open_.end();) {
    auto& [socket, open] = *next;
    if (by_socket.contains(socket) && by_socket[socket]->endpoint == open.endpoint) {
      ++next;
      continue;
    }
    if (open.rpc && by_socket.contains(socket) &&
        is_renewal(open.endpoint, by_socket[socket]->endpoint)) {
      open.endpoint = by_socket[socket]->endpoint;
      open.rpc->renew(open.endpoint);
      ++next;
      continue;
    }
    // A gRPC server frees its port at once, but then waits for its clients to hang up.
    if (open.rpc) closing_.start([server = std::move(open.rpc)]() mutable { server.reset(); });
    next = open_.erase(next);
  }

  std::vector<std::string> problems;
  for (const auto& [socket, listener] : by_socket) {
    if (open_.contains(socket)) continue;
    try {
      Open open{listener->endpoint};
      if (listener->rpc) {
        open.rpc = std::make_shared<RpcServer>(open.endpoint, listener->rpc);
      } else {
        open.http = std::make_unique<HttpServer>(open.endpoint, listener->http, listener->habits);
      }
      open_.emplace(socket, std::move(open));
    } catch (const Error& error) {
      problems.emplace_back(error.what());
    }
  }
  return problems;
}

}  // namespace slipway::lab
