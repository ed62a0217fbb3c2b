#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/process.hpp"
#include "base/tls.hpp"
#include "base/value.hpp"

namespace slipway::helm {

struct Chart {
  /// http(s):// or oci://, without the chart's name.
  std::string repo;
  std::string name;
  std::string version;
};

struct Release {
  std::string name;
  std::string namespace_name;
  Value values = Value::map();
  std::string kubernetes_version = {};
  /// "group/version" and "group/version/Kind", beyond those that helm knows.
  std::vector<std::string> api_versions = {};
  bool skip_crds = false;
};

/// Runs `helm`, which never sees a cluster. Safe to use from any thread.
class Client {
 public:
  /// `tls` is for every repository.
  Client(Environment environment, TlsSettings tls);
  ~Client();

  /// Downloads the chart, once however often it is asked for, and returns its file.
  std::string fetch(const Chart& chart);
  /// The release's objects in Helm's order, with its hooks and without its tests.
  std::vector<Value> render(const Chart& chart, const Release& release);

 private:
  struct Download;

  Environment environment_;
  TlsSettings tls_;
  std::mutex mutex_;
  std::map<std::string, std::unique_ptr<Download>> downloads_;
};

}  // namespace slipway::helm
