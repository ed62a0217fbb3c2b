#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "base/http.hpp"

namespace slipway::factory {

/// The Talos Image Factory. Safe to use from any thread.
class Client {
 public:
  Client(HttpTransport& transport, std::string url, TlsSettings tls);

  /// The official extensions' names; nullopt if the factory has no such version.
  std::optional<std::vector<std::string>> extensions(const std::string& version);
  /// The factory serves only schematics that it has been sent. Each is sent once a run.
  void submit(const std::string& schematic, const std::string& expected_id);
  /// The path of a copy on this machine, fetched once and kept for as long as this client.
  std::string download(const std::string& url,
                       const std::function<bool(Bytes, Bytes)>& on_progress);
  [[nodiscard]] bool verifies_tls() const { return !tls_.insecure; }

 private:
  HttpResponse send(HttpRequest request);

  HttpTransport& transport_;
  std::string url_;
  TlsSettings tls_;
  std::mutex submit_mutex_;
  std::set<std::string> submitted_;
  std::mutex download_mutex_;
  std::unique_ptr<TempDir> downloads_;
  std::map<std::string, std::string> downloaded_;
};

}  // namespace slipway::factory
