#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "lab/kube/controller.hpp"

namespace slipway::lab::inside {

/// A cluster as one user sees it. It lists a kind again only once that has changed, so a pass that
/// finds nothing to do sends no request. What it returns stays valid, and as it was, until the next
/// begin_pass(). Refusals are kube::ApiError.
class View {
 public:
  /// With no `changes`, as for another cluster, only age and its own writes make it read again.
  View(kube::Connection connection, kube::Changes changes, const Clock& clock, Duration max_age)
      : api_(std::move(connection)),
        changes_(std::move(changes)),
        clock_(clock),
        max_age_(max_age) {}

  void begin_pass() { replaced_.clear(); }

  /// In every namespace; none for an unknown kind.
  const std::vector<Value>& all(const std::string& api_version, const std::string& kind,
                                const std::string& labels = {});
  /// Null if it is missing. A cluster-wide kind ignores the namespace.
  const Value& find(const kube::Ref& ref);
  [[nodiscard]] bool knows(const kube::Ref& ref) { return resource_of(ref) != nullptr; }
  /// True for an unknown kind.
  [[nodiscard]] bool is_namespaced(const kube::Ref& ref);
  /// One key of a Secret, decoded; "" if either is missing.
  std::string secret(const std::string& ns, const std::string& name, const std::string& key);

  Value apply(const Value& object, const std::string& manager);
  /// Applies it unless the cluster already holds all that it says.
  void ensure(const Value& object, const std::string& manager);
  void patch(const kube::Ref& ref, const Value& changes);
  void remove(const kube::Ref& ref);
  /// Makes this its whole status. Writes only if that differs.
  void set_status(const Value& object, const Value& status);
  /// Adds or removes one, if need be.
  void set_finalizer(const Value& object, const std::string& finalizer, bool is_wanted);
  kube::Api& api() { return api_; }

 private:
  struct Listing {
    std::vector<Value> objects;
    /// By `namespace/name`.
    std::map<std::string, const Value*> index;
    std::uint64_t changes = 0;
    Duration read_at{};
  };
  using Listings = std::map<std::string, std::unique_ptr<Listing>>;

  const kube::Api::Resource* resource_of(const kube::Ref& ref);
  const Listing& listing(const kube::Ref& kind, const std::string& labels);
  void forget(const kube::Ref& kind);

  kube::Api api_;
  kube::Changes changes_;
  const Clock& clock_;
  Duration max_age_;
  /// By apiVersion and kind, then by label selector.
  std::map<std::string, Listings> kinds_;
  std::vector<std::unique_ptr<Listing>> replaced_;
};

/// Whether `live` has everything that `wanted` says. A server drops what is empty, so that is not
/// missed.
bool covers(const Value& live, const Value& wanted);

}  // namespace slipway::lab::inside
