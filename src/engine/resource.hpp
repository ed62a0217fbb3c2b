#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "engine/change.hpp"
#include "engine/outcome.hpp"

namespace slipway::engine {

/// Whether the live thing could be seen. What was seen, its absence too, stays in the resource.
struct Observation {
  bool is_known = true;
  /// If not: why, what the operator can do, and how long an apply waits for it to clear.
  std::string why = {};
  std::string hint = {};
  Duration patience = {};

  static Observation unknown(std::string why, std::string hint = {}, Duration patience = {}) {
    return {false, std::move(why), std::move(hint), patience};
  }
  [[nodiscard]] bool is_unknown() const { return !is_known; }
};

/// For a step that moves a large file. It returns false once the run is stopping.
using ReportTransfer = std::function<bool(const std::string& what, Transfer transfer)>;

/// Something that slipway keeps true. A step is observe, diff, act; steps repeat until act says
/// Done, so act makes the one next move that the latest observation calls for, and never sleeps.
/// Nothing acts on what is unknown. An Error thrown from any of these is a Failed outcome.
class Resource {
 public:
  explicit Resource(Address address) : address_(std::move(address)) {}
  Resource(const Resource&) = delete;
  Resource& operator=(const Resource&) = delete;
  virtual ~Resource() = default;

  [[nodiscard]] const Address& address() const { return address_; }

  /// Reads the live thing and keeps what it saw. Writes nothing.
  virtual Observation observe() = 0;
  /// The observation for a plan, which surveys all resources at once and in no order. It may call
  /// observe() only if that touches nothing unlocked that another resource has, as a Machine or
  /// a Guest is; otherwise it goes by what the run has already seen.
  virtual Observation survey() = 0;
  /// Pure. In a plan it runs after every resource has been surveyed.
  [[nodiscard]] virtual Diff diff() const = 0;
  virtual Outcome act(const ReportTransfer& report) = 0;
  /// The named limits that the next step counts against.
  [[nodiscard]] virtual std::vector<std::string> claims() const { return {}; }

 private:
  Address address_;
};

/// A resource that goes by state alone, or looks only when it acts.
class Step : public Resource {
 public:
  using Resource::Resource;
  Observation observe() final { return {}; }
  Observation survey() final { return {}; }
};

}  // namespace slipway::engine
