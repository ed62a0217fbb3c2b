// What slipway has put into clusters is recorded in the state of the cluster that it is for, at
// delivered.<kind>.<name>, before the first write.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/value.hpp"
#include "engine/change.hpp"
#include "fleet/model/site.hpp"
#include "state/document.hpp"

namespace slipway::delivery {

/// On each object that slipway applies: "<cluster>/<kind>/<name>".
inline constexpr const char* owner_key = "slipway.dev/owner";

struct Delivered {
  /// "objects" for an object set, "component" for a unit that slipway installs, "sync" for one that
  /// an engine does, "handover" for a root, "hold" for a unit that moves, "images", and "readers"
  /// for the workloads that read a component's secrets. Both are ""
  /// if there is no such record.
  std::string kind = {};
  std::string name = {};

  /// The cluster that has the objects, or the engine.
  std::string host = {};
  /// Of a unit as it was installed, or last seen ready.
  std::string digest = {};
  std::string content = {};
  /// A chart's, with its secrets masked. Null in a record that does not have them.
  Value values = {};
  std::string namespace_name = {};
  std::vector<std::string> needs = {};
  bool is_installed = false;
  bool loses_data = false;
  bool stays = false;
  bool is_pending = false;
  /// By reference and in the order of applying, each with its digest or "".
  Value objects = {};
  /// A chart's, by reference; and those to run before it is removed, whole.
  std::vector<std::string> hooks = {};
  std::vector<Value> pre_delete = {};
  /// A root's engine and name, and an engine's object for a unit.
  fleet::Engine engine = fleet::Engine::none;
  std::string root = {};
  std::string object = {};
  /// By node, its Node's uid and the images that it has pulled.
  struct Pulled {
    std::string uid;
    std::vector<std::string> images;
  };
  std::map<std::string, Pulled> nodes = {};

  [[nodiscard]] bool exists() const { return !kind.empty(); }
};

/// In the order in which they were first written; those of every kind if that is "".
std::vector<Delivered> records_in(const Value& document, std::string_view kind = {});
std::vector<Delivered> records_in(const state::Document& state, std::string_view kind = {});
Delivered record_in(const state::Document& state, const std::string& kind, const std::string& name);

/// One record.
class Ledger {
 public:
  Ledger(state::Document& state, engine::Address address)
      : state_(state), address_(std::move(address)) {}

  [[nodiscard]] const engine::Address& address() const { return address_; }
  [[nodiscard]] Delivered read() const { return record_in(state_, address_.kind, address_.name); }
  [[nodiscard]] bool holds(const Delivered& record) const;
  void write(const Delivered& record) const;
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
