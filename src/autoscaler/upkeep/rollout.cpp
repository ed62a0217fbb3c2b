#include "autoscaler/upkeep/rollout.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "autoscaler/telemetry.hpp"
#include "machine/vm/vm.hpp"

namespace slipway::autoscaler {

using engine::Outcome;
using engine::Waiting;

namespace {

Waiting await_provider(const fleet::Cluster& spec, std::string what, std::string seen = {}) {
  return {
      .what = std::move(what),
      .seen = std::move(seen),
      .limit = 20min,
      .hint = spec.autoscaler->endpoint.empty()
                  ? "see `kubectl -n kube-system logs deploy/slipway-autoscaler`, then run it again"
                  : "see the log of `slipway autoscaler serve` at " + spec.autoscaler->endpoint +
                        ", then run it again"};
}

}  // namespace

Rollout::Rollout(node::LiveCluster& cluster, vm::Inventory& inventory,
                 ProviderConfig& provider_config, std::function<bool()> awaits_minimum,
                 std::vector<Orders::Addition> leaving)
    : Resource({cluster.name(), "autoscaler", cluster.name()}),
      cluster_(cluster),
      inventory_(inventory),
      provider_config_(provider_config),
      awaits_minimum_(std::move(awaits_minimum)),
      leaving_(std::move(leaving)),
      drain_(cluster) {}

engine::Observation Rollout::observe() {
  record_ = look_at_record(cluster_);
  // So that diff() need ask nothing.
  if (record_) provider_config_.pools();
  if (const auto waiting = record_ ? departures() : std::vector<Departure>(); !waiting.empty()) {
    const std::string& next = waiting.front().instance->name;
    if (auto unknown = stakes_[next].observe(&cluster_.kube(), {{next}})) return *unknown;
  }
  return {};
}

engine::Observation Rollout::survey() {
  try {
    if (cluster_.state().is_initialised()) cluster_.surveyed_nodes();
  } catch (const Error&) {
    // The cluster's own warning says so, once.
    return {};
  }
  record_ = look_at_record(cluster_);
  objections_.clear();
  if (!record_) return {};
  for (const Departure& departure : departures()) {
    const std::string& name = departure.instance->name;
    stakes_[name].survey(cluster_.surveyed_stake(), {{name}});
    const vm::VmRecord& record = *departure.instance->vm;
    if (const auto objection =
            vm::objection_to_snapshots(record, inventory_.snapshots_of(record.vmid)))
      objections_.push_back(*objection);
  }
  return {};
}

engine::Diff Rollout::diff() const {
  engine::Diff diff{.refusals = objections_};
  if (!record_) return diff;
  if (record_->orders.is_stopped)
    diff.changes.push_back({address(), engine::Action::update, "an earlier run stopped it"});
  for (const Departure& departure : departures()) {
    diff.changes.push_back(
        {{cluster_.name(), "vm", departure.instance->name},
         departure.is_replaced ? engine::Action::replace : engine::Action::remove,
         departure.reason,
         cost_of_removing(*departure.instance)});
    if (const auto watch = stakes_.find(departure.instance->name); watch != stakes_.end())
      stake::charge(diff.changes.back(), watch->second.losses());
  }
  if (const std::string cordoned = drain_.under_way(); diff.changes.empty() && !cordoned.empty())
    diff.changes.push_back(
        {address(), engine::Action::update, "an earlier run began to drain " + cordoned});
  return diff;
}

std::vector<Rollout::Departure> Rollout::departures() const {
  std::set<std::string> pool_names;
  for (const auto& [name, instance] : record_->instances) pool_names.insert(instance->pool);
  const std::vector<PoolSettings>& pools = provider_config_.pools();
  const std::string cordoned = drain_.under_way();
  std::vector<Departure> all;
  for (const std::string& name : pool_names) {
    const auto pool =
        std::ranges::find(pools, name, [](const PoolSettings& one) { return one.pool.name; });
    const bool is_gone = pool == pools.end();
    std::vector<const Instance*> members = record_->members(name);
    std::erase_if(members, [](const Instance* one) { return !one->vm || one->failure; });
    const auto is_outdated = [&](const Instance* one) {
      return is_gone || one->generation != pool->generation;
    };
    std::ranges::stable_sort(members, {}, [&](const Instance* one) {
      return std::tuple(one->name != cordoned, !is_outdated(one), one->stage);
    });
    auto excess = std::ssize(members) - (is_gone ? 0 : pool->pool.autoscale->max);
    for (const Instance* member : members) {
      if (excess-- > 0) {
        all.push_back({member, fmt::format(fmt::runtime(is_gone ? "pool {} is no longer autoscaled"
                                                                : "pool {} is above its maximum"),
                                           name)});
      } else if (is_outdated(member)) {
        all.push_back({member,
                       member->generation.empty()
                           ? "the provider has lost the record of how it was made"
                           : fmt::format("pool {} has changed since it was added", name),
                       true});
      }
    }
  }
  std::ranges::stable_partition(
      all, [&](const Departure& one) { return one.instance->name == cordoned; });
  return all;
}

const Instance* Rollout::successor_of(const std::string& name) const {
  for (const auto& entry : record_->instances) {
    const Instance& instance = *entry.second;
    if (instance.replaces == name && !instance.is_leaving && !instance.failure) return &instance;
  }
  return nullptr;
}

Outcome Rollout::act(const engine::ReportTransfer& /*report*/) {
  if (!record_) return await_provider(provider_config_.spec(), "the provider's record");
  provider_config_.remember();
  if (record_->orders.is_stopped) {
    give_orders(cluster_, [](Orders& orders) { orders.is_stopped = false; });
    return await_provider(provider_config_.spec(), "the provider to start again");
  }
  const std::vector<Departure> waiting = departures();
  const bool is_current =
      record_->settings == digest_of_settings(provider_config_.settings().value().text()) &&
      record_->obeyed == record_->orders.serial;
  if (!waiting.empty() || has_ordered_ || !leaving_.empty()) {
    if (!is_current) {
      return await_provider(
          provider_config_.spec(),
          fmt::format("the provider to take up its settings and order {}", record_->orders.serial));
    }
    if (auto outcome = await_last_order()) return *outcome;
  }
  const std::string cordoned = drain_.under_way();
  if (waiting.empty() || waiting.front().instance->name != cordoned) drain_.finish();
  if (!waiting.empty()) return move_on(waiting.front());
  if (auto wait = await_minimum()) return *wait;
  if (const auto addition = missing_successor()) return order({}, addition);
  // Only a provider that works from the new settings is sure to take nothing more from the old.
  if (is_current) {
    const Allotment held =
        joined(provider_config_.offered(), in_use(*record_, held_allotment(cluster_.state())));
    ProviderState::edit(cluster_.state(), [&](auto& it) { it.allotment = held; });
  }
  return engine::Done{"its nodes are current"};
}

std::optional<Outcome> Rollout::await_last_order() {
  for (const auto& [name, instance] : record_->instances) {
    const bool is_ordered_away = std::ranges::count(record_->orders.remove, name) > 0;
    if (instance->is_leaving && is_ordered_away)
      return await_provider(provider_config_.spec(), name + " to go");
    if (instance->replaces.empty() || instance->is_leaving || instance->failure ||
        instance->stage == Stage::joined)
      continue;
    return await_provider(provider_config_.spec(), name + " to join",
                          fmt::format("it is {}", condition_of(*instance)));
  }
  if (!ordered_) return std::nullopt;
  const Orders::Addition addition = *std::exchange(ordered_, std::nullopt);
  if (successor_of(addition.replaces) != nullptr) return std::nullopt;
  const auto failure = record_->failures.find(addition.pool);
  const bool has_failed = failure != record_->failures.end();
  const bool is_still_there = record_->find(addition.replaces) != nullptr;
  if (!has_failed || (is_still_there && failure->second.is_shortage())) {
    without_room_.insert(addition.replaces);
    return std::nullopt;
  }
  return engine::Failed{
      Error(fmt::format("the successor of {} could not be added: {}", addition.replaces,
                        failure->second.message),
            "no further node was touched; mend that, then run `slipway apply` to go on")};
}

std::optional<Orders::Addition> Rollout::missing_successor() const {
  for (const Orders::Addition& worker : leaving_) {
    const fleet::Pool* pool = provider_config_.spec().find_pool(worker.pool);
    if (pool == nullptr || !pool->autoscale || successor_of(worker.replaces) != nullptr ||
        without_room_.contains(worker.replaces)) {
      continue;
    }
    const std::vector<const Instance*> members = record_->members(worker.pool);
    if (std::ssize(members) < pool->autoscale->max &&
        std::ranges::count(members, Stage::joined, &Instance::stage) <
            std::ranges::count(leaving_, worker.pool, &Orders::Addition::pool)) {
      return worker;
    }
  }
  return std::nullopt;
}

Outcome Rollout::move_on(const Departure& departure) {
  const Instance& instance = *departure.instance;
  // The provider itself starts over with one that has no Node yet.
  if (departure.is_replaced && instance.stage < Stage::registered)
    return await_provider(provider_config_.spec(), instance.name + " to start over");
  const Orders::Addition successor{instance.pool, instance.name};
  const bool needs_successor = departure.is_replaced && successor_of(instance.name) == nullptr;
  if (needs_successor && !without_room_.contains(instance.name) && drain_.under_way().empty() &&
      std::ssize(record_->members(instance.pool)) <
          provider_config_.spec().find_pool(instance.pool)->autoscale->max) {
    return order({}, successor);
  }
  if (auto outcome = drain_.step(instance)) return *outcome;
  std::vector<std::string> remove = {instance.name};
  for (const Instance* member : record_->members(instance.pool)) {
    if (member->failure && member->replaces == instance.name) remove.push_back(member->name);
  }
  return order(remove, needs_successor ? std::optional(successor) : std::nullopt);
}

Outcome Rollout::order(const std::vector<std::string>& remove,
                       std::optional<Orders::Addition> addition) {
  ordered_ = std::move(addition);
  const std::int64_t serial = record_->orders.serial + 1;
  give_orders(cluster_, [&](Orders& orders) {
    orders.serial = serial;
    orders.remove = remove;
    orders.add.clear();
    if (ordered_) orders.add.push_back(*ordered_);
  });
  has_ordered_ = true;
  return await_provider(provider_config_.spec(),
                        fmt::format("the provider to take up its settings and order {}", serial));
}

std::optional<Waiting> Rollout::await_minimum() const {
  if (leaving_.empty() && !awaits_minimum_()) return std::nullopt;
  for (const PoolSettings& each : provider_config_.pools()) {
    const fleet::Pool& pool = each.pool;
    const auto ready =
        std::ranges::count(record_->members(pool.name), Stage::joined, &Instance::stage);
    if (ready >= pool.autoscale->min) continue;
    const auto failure = record_->failures.find(pool.name);
    return await_provider(
        provider_config_.spec(), fmt::format("pool {} to reach its minimum", pool.name),
        fmt::format("{} of {} have joined{}", ready, pool.autoscale->min,
                    failure == record_->failures.end() ? "" : "; " + failure->second.message));
  }
  return std::nullopt;
}

engine::Disruption cost_of_removing(const Instance& instance) {
  return instance.vm && instance.vm->disks.size() > 1 ? engine::Disruption::data_loss
                                                      : engine::Disruption::restart;
}

}  // namespace slipway::autoscaler
