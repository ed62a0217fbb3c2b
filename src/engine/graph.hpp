#pragma once

#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "engine/resource.hpp"

namespace slipway::engine {

/// For each step, the steps that must be done before it.
using Dependencies = std::vector<std::vector<std::size_t>>;
/// How many steps may claim each name at once; a name that is not listed has no limit.
using Limits = std::map<std::string, int>;

/// Unique in a graph. Beyond the thing, it is shown only in reports of slipway's own faults.
struct StepAddress {
  Address thing;
  /// Tells apart the resources that work on one thing.
  std::string step;
  /// Above 0 only where a builder has given the same address to several.
  int repeat = 0;

  auto operator<=>(const StepAddress&) const = default;
  [[nodiscard]] std::string str() const;
};

/// Steps that each must be done before the next, and the last before the first. Empty if none do.
std::vector<std::size_t> find_cycle(const Dependencies& dependencies);

/// Resources and their order. Ordering may still be added between a plan and its apply, since it
/// often depends on what has to change.
class Graph {
 public:
  template <typename R, typename... Arguments>
  R& add(Arguments&&... arguments) {
    return add_step<R>({}, std::forward<Arguments>(arguments)...);
  }
  /// For a resource whose thing has others too.
  template <typename R, typename... Arguments>
  R& add_step(const std::string& step, Arguments&&... arguments) {
    return static_cast<R&>(adopt(std::make_unique<R>(std::forward<Arguments>(arguments)...), step));
  }

  /// `later` acts only once `earlier` is done.
  void order(const Resource& earlier, const Resource& later);

  void limit(const std::string& name, int count) { limits_[name] = count; }
  /// Of the resources that wait for room under a limit, the lowest rank goes first. The default is
  /// 0.
  void rank(const Resource& resource, std::size_t rank) { ranks_[index_of(resource)] = rank; }

  /// A refusal that names the path of a cycle, and a warning for each address that was repeated.
  /// make_plan() has these; ask again after adding to the order.
  [[nodiscard]] Diff faults() const;

  [[nodiscard]] std::size_t size() const { return resources_.size(); }
  [[nodiscard]] Resource& operator[](std::size_t index) const { return *resources_[index]; }
  [[nodiscard]] std::size_t index_of(const Resource& resource) const;
  [[nodiscard]] const StepAddress& address_of(const Resource& resource) const;
  [[nodiscard]] const Dependencies& acting_order() const { return acting_order_; }
  [[nodiscard]] const Limits& limits() const { return limits_; }
  [[nodiscard]] std::size_t rank_of(std::size_t index) const { return ranks_[index]; }

 private:
  Resource& adopt(std::unique_ptr<Resource> resource, const std::string& step);

  std::vector<std::unique_ptr<Resource>> resources_;
  std::map<const Resource*, std::size_t> indexes_;
  std::vector<StepAddress> addresses_;
  std::map<std::pair<Address, std::string>, int> uses_;
  Dependencies acting_order_;
  Limits limits_;
  std::vector<std::size_t> ranks_;
};

}  // namespace slipway::engine
