#pragma once

// Whatever slipway makes outside a cluster has a record in that cluster's state, at
// site.<kind>.<name>. It is written before the first call, holds all that removal needs, and goes
// only when the thing is seen to be gone. A record that nothing wants any more is a removal.

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "engine/resource.hpp"
#include "site/context.hpp"

namespace slipway::site {

inline constexpr const char* state_key = "site";

/// What one look at the live thing calls for.
struct Finding {
  engine::Diff diff = {};
  /// The next write. A change without one waits for another resource, and says so in `awaits`.
  std::function<void()> move = {};
  std::string awaits = {};
};

Finding warning(std::string text);
Finding refusal(const std::string& message, std::string hint);

/// Drops the record, and the maps that this leaves empty. False if there was none.
bool erase_record(Value& state, const std::string& kind, const std::string& name);

/// A resource whose writes take effect at once, so that one step can make several, looking again
/// after each.
class Recorded : public engine::Resource {
 public:
  Recorded(Surroundings context, const std::string& kind, const std::string& name, bool is_wanted);

  engine::Observation observe() final;
  engine::Observation survey() final { return observe(); }
  [[nodiscard]] engine::Diff diff() const final { return finding_.diff; }
  engine::Outcome act(const engine::ReportTransfer& report) final;

 protected:
  /// Both only read. Each different move needs a reason of its own.
  virtual Finding examine_wanted() = 0;
  virtual Finding examine_unwanted() = 0;

  [[nodiscard]] Finding change(engine::Action action, std::string reason,
                               std::function<void()> move,
                               std::vector<std::string> fields = {}) const;
  /// A change that cannot be made before another resource has made `what`.
  [[nodiscard]] Finding after(std::string what, std::string reason) const;
  /// For a record whose thing is gone, or is no longer slipway's.
  [[nodiscard]] Finding let_go(const std::string& reason = "already gone");
  /// For an unwanted record whose system the fleet file no longer names.
  [[nodiscard]] Finding out_of_reach(const std::string& key) const;

  [[nodiscard]] Value record() const;
  void remember(const Value& record);
  void forget();
  /// The records of this kind, by name, that each of the fleet's other clusters has stored.
  [[nodiscard]] std::map<std::string, Value> records_of_others() const;

  /// For what several clusters use: each has a record, and the last one to leave removes it.
  [[nodiscard]] std::vector<std::string> other_users() const;
  /// Says in state that this cluster is leaving, and only then asks, so that of two that leave
  /// together at least one finds itself last.
  bool leave_as_last_user();

  Surroundings context_;
  /// Shown when the step is done.
  std::string note_;

 private:
  bool is_wanted_;
  Finding finding_;
};

/// Each as "kind/name".
std::vector<std::string> record_names(const Value& data);

}  // namespace slipway::site
