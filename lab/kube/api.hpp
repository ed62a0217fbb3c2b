#pragma once

// The lab's own Kubernetes client.

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/http.hpp"
#include "base/url.hpp"
#include "base/value.hpp"

namespace slipway::lab::kube {

inline constexpr const char* merge_patch_type = "application/merge-patch+json";
inline constexpr const char* apply_patch_type = "application/apply-patch+yaml";

struct ApiRequest {
  std::string method;
  std::string path;
  Parameters query = {};
  Value body = {};
  std::string content_type = "application/json";
};

struct ApiReply {
  int status = 200;
  /// A string when the answer is not JSON.
  Value body = {};
};

/// Carries requests to an API server as one user.
using Connection = std::function<ApiReply(const ApiRequest&)>;

/// `server` is as in "https://192.0.2.10:6443". The transport must outlive the connection.
Connection connect(HttpTransport& transport, std::string server, TlsSettings tls,
                   Secret token = {});

/// The server refused; what() is its message. An unknown kind is a 404 with reason "NoKindMatch".
class ApiError : public Error {
 public:
  ApiError(int status, std::string reason, const std::string& message)
      : Error(message), status_(status), reason_(std::move(reason)) {}
  [[nodiscard]] int status() const { return status_; }
  [[nodiscard]] const std::string& reason() const { return reason_; }

 private:
  int status_;
  std::string reason_;
};

/// Names an object, or without a name a collection. A cluster-wide kind ignores the namespace.
struct Ref {
  std::string api_version;
  std::string kind;
  /// Empty means `default` for an object, and every namespace for a list.
  std::string ns = {};
  std::string name = {};

  static Ref of(const Value& object);
  auto operator<=>(const Ref&) const = default;
};

struct Selectors {
  std::string labels = {};
  std::string fields = {};
};

/// Each call throws ApiError for a refusal. One thread at a time may use it.
class Api {
 public:
  struct Resource {
    std::string plural;
    bool is_namespaced = false;
    /// Whether `status` is written through its subresource.
    bool has_status = false;
  };

  explicit Api(Connection connection) : connection_(std::move(connection)) {}

  std::optional<Value> get(const Ref& ref);
  /// Each item has its apiVersion and kind.
  std::vector<Value> list(const Ref& collection, const Selectors& selectors = {});
  Value create(const Value& object);
  /// Refused with 409 if the object's resourceVersion is stale.
  Value update(const Value& object);
  /// Server-side apply.
  Value apply(const Value& object, const std::string& manager, bool force = true);
  /// A JSON merge patch.
  Value patch(const Ref& ref, const Value& changes);
  Value patch_status(const Ref& ref, const Value& status);
  /// False if it was not there.
  bool remove(const Ref& ref, std::optional<int> grace_seconds = {},
              const std::string& propagation = {});
  /// Refused with 429 while a disruption budget forbids it.
  void evict(const std::string& ns, const std::string& pod);

  [[nodiscard]] bool knows(const std::string& api_version, const std::string& kind);
  /// Null for an unknown kind. Unlike knows(), it remembers a kind that it has seen.
  const Resource* discover(const std::string& api_version, const std::string& kind);
  /// Any request; returns any status.
  ApiReply send(const ApiRequest& request) { return connection_(request); }

 private:
  std::string collection_path(const Ref& ref, bool across_namespaces = false);
  std::string object_path(const Ref& ref);
  Value expect_success(const ApiRequest& request);

  Connection connection_;
  std::map<std::pair<std::string, std::string>, Resource> resources_;
};

}  // namespace slipway::lab::kube
