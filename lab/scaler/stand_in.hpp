#pragma once

#include <map>
#include <string>
#include <vector>

#include "lab/kube/api.hpp"
#include "lab/scaler/client.hpp"

namespace slipway::lab::scaler {

/// Stands in for cluster-autoscaler: the same calls in the same order, with simpler decisions. It
/// adds nodes for pods that cannot be scheduled, and removes only nodes that are empty.
class StandIn {
 public:
  /// `flags` are the real one's, by name. It reads those that set its times, its balancing and
  /// whether it grows a group to its minimum.
  StandIn(Client client, Value flags) : client_(std::move(client)), flags_(std::move(flags)) {}

  /// One loop, if `scan-interval` has passed. An Error ends it.
  void run(kube::Api& api, Duration now);

 private:
  struct GroupView {
    Group group;
    int target = 0;
    Value sample;
    std::vector<Instance> instances;
    std::vector<const Value*> nodes = {};
    int growth = 0;
  };

  [[nodiscard]] Duration flag(const char* name, Duration usual) const;
  std::vector<GroupView> look(const std::vector<Value>& nodes);
  bool clear_away(const GroupView& view, Duration now);
  bool scale_up(std::vector<GroupView>& views, const std::vector<Value>& pods, Duration now);
  void scale_down(kube::Api& api, const GroupView& view, const std::vector<Value>& pods,
                  Duration now);

  Client client_;
  Value flags_;
  Duration next_loop_ = Duration::min();
  Duration may_shrink_at_ = Duration::min();
  /// By group, by instance id and by node.
  std::map<std::string, Duration> backed_off_until_;
  std::map<std::string, Duration> unregistered_since_;
  std::map<std::string, Duration> unneeded_since_;
};

}  // namespace slipway::lab::scaler
