// What slipway has put into clusters is recorded in the state of the cluster that it is for, at
// delivered.<kind>.<name>, before the first write:
//
//   objects.<name>     an object set  host, objects {reference: digest}, losesData, stays, pending
//   component.<unit>   a release    the same, and digest, needs, hooks, preDelete
//   handover.<host>    a root       engine, root, namespace, pending
//   sync.<unit>        the digest of what was last seen ready, and the engine's object for it
//   hold.<unit>        the host whose engine must leave the unit alone, as it moves to another
//   images.prePull     by Node uid, the images that it has pulled
#pragma once

#include <string>

#include "base/value.hpp"
#include "engine/change.hpp"
#include "state/document.hpp"

namespace slipway::delivery {

/// On each object that slipway applies: "<cluster>/<kind>/<name>".
inline constexpr const char* owner_key = "slipway.dev/owner";

/// By kind, then by name.
const Value& records_in(const Value& document);
Value records_in(const state::Document& state);

/// One record.
class Ledger {
 public:
  Ledger(state::Document& state, engine::Address address)
      : state_(state), address_(std::move(address)) {}

  [[nodiscard]] const engine::Address& address() const { return address_; }
  /// Null when there is none.
  [[nodiscard]] Value read() const;
  void write(const Value& record) const;
  void forget() const;
  void fence() const { state_.fence(); }

  [[nodiscard]] std::string mark() const;
  [[nodiscard]] bool owns(const Value& live) const;
  /// Whether any record of this cluster does.
  [[nodiscard]] bool cluster_owns(const Value& live) const;

 private:
  state::Document& state_;
  engine::Address address_;
};

/// Whether Argo CD or Flux marked the object as made by its Application, Kustomization or
/// HelmRelease of that name.
bool is_tracked_by(const Value& live, const std::string& name);

}  // namespace slipway::delivery
