#pragma once

#include <optional>
#include <set>
#include <string>

#include "lab/kube/api.hpp"
#include "lab/kube/fake/access.hpp"
#include "lab/kube/fake/store.hpp"

namespace slipway::lab::kube::fake {

/// Stands in for kube-apiserver, once the caller is known.
class Server {
 public:
  Server(Store& store, Value pod_security)
      : store_(store), pod_security_(std::move(pod_security)) {}

  [[nodiscard]] Store& store() const { return store_; }
  void set_version(const std::string& version) { version_ = version; }
  /// The namespaces and roles that every cluster starts with.
  void create_defaults();

  ApiReply handle(const User& user, const ApiRequest& request);

  /// For the built-in controllers: admits and stores a new object, or throws Refusal.
  Value create(const Kind& kind, Value object);
  /// Deletes the object, or marks it while a kubelet or a finalizer has yet to let go. Returns it
  /// as it was left.
  Value remove(const Kind& kind, Value object, std::optional<std::int64_t> grace_seconds = {});

 private:
  struct Call;

  ApiReply route(const User& user, const ApiRequest& request);
  [[nodiscard]] ApiReply describe(const std::string& path) const;
  [[nodiscard]] const Value& existing(const Target& target) const;
  [[nodiscard]] ApiReply list(const Call& call) const;
  ApiReply patch(const Call& call);
  ApiReply apply(const Call& call);
  ApiReply write(const Call& call, const Value& before, Value after);
  ApiReply erase(const Call& call);
  ApiReply evict(const Call& call);
  Value admit(const Kind& kind, const Value& before, Value after) const;

  Store& store_;
  Value pod_security_;
  std::string version_;
  std::set<std::string> metrics_;
};

}  // namespace slipway::lab::kube::fake
