#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "clients/kube/client.hpp"
#include "delivery/ledger.hpp"
#include "engine/outcome.hpp"
#include "stake/stake.hpp"

namespace slipway::delivery {

struct Manner {
  std::string manager = "slipway";
  /// Says which existing objects may be written besides the cluster's own.
  std::function<bool(const Value& live)> may_adopt = [](const Value& /*live*/) { return false; };
  Duration timeout = 15min;
};

/// The refusal to write over `live`, unless it is slipway's to write. Namespaces and CRDs are
/// shared, so they are used as they are instead.
std::optional<Error> obstacle_to_writing(const Value& object, const Value& live,
                                         const Ledger& ledger, const Manner& manner);
/// Namespaces, CRDs, volumes and claims: deleting one could take data with it.
bool is_never_deleted(const Value& object);
/// What Stages::remove() would take with those objects. A plan counts a cluster that does not
/// answer as a loss; otherwise that is an Error.
stake::Losses losses_of_removing(kube::Client& kube, const Ledger& ledger,
                                 const std::vector<std::string>& references, bool is_planning);
/// Lowest first. Those of one rank keep their order.
void sort_by(std::vector<Value>& objects, const std::function<std::int64_t(const Value&)>& rank);

/// Writes to one cluster as a queue of stages, each safe to repeat, so a run that is killed can
/// start again from the first.
class Stages {
 public:
  using Wait = std::optional<engine::Waiting>;

  Stages(kube::Client& kube, Ledger ledger, Manner manner)
      : kube_(kube), ledger_(std::move(ledger)), manner_(std::move(manner)) {}
  Stages(const Stages&) = delete;
  Stages& operator=(const Stages&) = delete;

  /// CRDs and Namespaces, a wait for those, the hooks, then the rest in the order given.
  void apply(const std::vector<Value>& objects, const std::vector<Value>& hooks = {});
  /// Helm's hooks of one phase: by weight, each Job or Pod to its end.
  void run_hooks(std::vector<Value> hooks);
  /// The last first, each until it is gone. Spares what is not this record's, what must be kept,
  /// and what these stages have just applied under another reference.
  void remove(const std::vector<std::string>& references);
  void then(std::function<Wait()> stage) { queue_.push_back(std::move(stage)); }
  void record(const Delivered& record);

  /// Goes as far as it can; nullopt at the end.
  Wait advance();

 private:
  Wait write(Value object);
  Wait erase(const Value& object, const std::function<bool(const Value& live)>& is_to_go);
  Wait await_definition(const Value& definition);
  Wait await_end(const Value& hook);
  [[nodiscard]] engine::Waiting waiting(std::string what, std::string seen = {}) const;

  kube::Client& kube_;
  Ledger ledger_;
  Manner manner_;
  std::deque<std::function<Wait()>> queue_;
  std::set<std::string> applied_uids_;
  bool is_fenced_ = false;
};

}  // namespace slipway::delivery
