#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <thread>

#include "base/tls.hpp"

namespace slipway::lab::kube::real {

/// Counts the changes to each collection that it has been asked about. Safe from any thread.
class Watches {
 public:
  Watches(std::string server, TlsSettings tls) : server_(std::move(server)), tls_(std::move(tls)) {}
  /// Takes up to a second.
  ~Watches();

  /// As kube::Changes.
  std::uint64_t count(const std::string& api_version, const std::string& plural);

 private:
  struct Watch {
    std::atomic<std::uint64_t> changes = 0;
    std::thread thread;
  };

  void follow(const std::string& path, Watch& watch);

  const std::string server_;
  const TlsSettings tls_;
  std::mutex mutex_;
  std::map<std::string, Watch> watches_;
  std::atomic<std::uint64_t> total_ = 0;
  std::atomic<bool> is_stopping_ = false;
};

}  // namespace slipway::lab::kube::real
