#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>

#include "base/tls.hpp"
#include "lab/kube/kubelets.hpp"

namespace slipway::lab::kube::real {

/// Follows each collection that it has been asked about. Safe from any thread.
class Watches {
 public:
  Watches(std::string server, TlsSettings tls) : server_(std::move(server)), tls_(std::move(tls)) {}
  /// Takes up to a second.
  ~Watches();

  /// As kube::Changes.
  std::uint64_t count(const std::string& api_version, const std::string& plural);
  /// What has happened since the last call.
  NodeNews take_node_news();

 private:
  /// Given each event, and nothing where some may have been missed.
  using Listener = std::function<void(std::string_view event)>;

  void follow(const std::string& path, const char* accept, const Listener& listener);
  void note_node_event(std::string_view event);

  const std::string server_;
  const TlsSettings tls_;
  std::mutex mutex_;
  std::vector<std::thread> threads_;
  /// By path.
  std::map<std::string, std::uint64_t> counts_;
  /// Unset until it is first asked for.
  std::optional<NodeNews> news_;
  std::atomic<std::uint64_t> total_ = 0;
  std::atomic<bool> is_stopping_ = false;
};

}  // namespace slipway::lab::kube::real
