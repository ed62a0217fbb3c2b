#include "lab/scaler/stand_in.hpp"

#include <algorithm>

#include "lab/inside/pass.hpp"
#include "lab/kube/objects.hpp"
#include "lab/scaler/fit.hpp"

namespace slipway::lab::scaler {
namespace {

NodeName name_for(const Value& node) {
  return {kube::name_of(node), node["spec"]["providerID"].text()};
}

bool is_unschedulable(const Value& pod) {
  return pod["spec"]["nodeName"].text().empty() && !kube::is_terminating(pod) &&
         kube::condition_of(pod, "PodScheduled")["reason"] == "Unschedulable";
}

bool needs_its_node(const Value& pod, const Value& node) {
  return pod["spec"]["nodeName"].text() == kube::name_of(node) && !kube::has_finished(pod) &&
         kube::controller_of(pod)["kind"] != "DaemonSet";
}

/// A Node that has only just turned Ready still has its taints, and pods have yet to be put on it.
bool has_started(const Value& node) {
  return kube::is_ready(node) &&
         std::ranges::none_of(node["spec"]["taints"].items(), [](const Value& taint) {
           const std::string& key = taint["key"].text();
           return key == "node.kubernetes.io/not-ready" || key.ends_with("/uninitialized");
         });
}

}  // namespace

void StandIn::run(kube::Api& api, Duration now) {
  if (now < next_loop_) return;
  next_loop_ = now + flag("scan-interval", 10s);
  client_.refresh();
  const std::vector<Value> nodes = api.list({"v1", "Node"});
  std::vector<GroupView> views = look(nodes);
  for (const GroupView& view : views) {
    if (clear_away(view, now)) return;
  }
  const std::vector<Value> pods = api.list({"v1", "Pod"});
  if (scale_up(views, pods, now)) may_shrink_at_ = now + flag("scale-down-delay-after-add", 10min);
  for (const GroupView& view : views) scale_down(api, view, pods, now);
}

Duration StandIn::flag(const char* name, Duration usual) const {
  return inside::go_duration(flags_[name], usual);
}

std::vector<StandIn::GroupView> StandIn::look(const std::vector<Value>& nodes) {
  std::vector<GroupView> views;
  for (const Group& group : client_.groups()) {
    views.push_back({group, client_.target_size(group.id), client_.template_node(group.id),
                     client_.instances(group.id)});
  }
  for (const Value& node : nodes) {
    const auto group = client_.group_of(name_for(node));
    for (GroupView& view : views) {
      if (group && view.group.id == group->id) view.nodes.push_back(&node);
    }
  }
  return views;
}

/// Instances that failed, and those whose id no Node has had for too long, however well they run.
bool StandIn::clear_away(const GroupView& view, Duration now) {
  std::vector<NodeName> doomed;
  for (const Instance& instance : view.instances) {
    const bool is_registered = std::ranges::any_of(
        view.nodes, [&](const Value* node) { return name_for(*node).provider_id == instance.id; });
    if (is_registered || instance.state == Instance::deleting)
      unregistered_since_.erase(instance.id);
    const bool has_failed = instance.state == Instance::creating && !instance.error_code.empty();
    const bool is_late = !is_registered && instance.state != Instance::deleting &&
                         now - unregistered_since_.emplace(instance.id, now).first->second >
                             flag("max-node-provision-time", 15min);
    if (has_failed || is_late) doomed.push_back(instance.as_node());
  }
  if (doomed.empty()) return false;
  backed_off_until_[view.group.id] = now + flag("initial-node-group-backoff-duration", 5min);
  for (const NodeName& node : doomed) {
    unregistered_since_.erase(node.provider_id);
    if (!client_.group_of(node)) throw Error("an instance belongs to no node group: " + node.name);
  }
  client_.delete_nodes(view.group.id, doomed);
  return true;
}

bool StandIn::scale_up(std::vector<GroupView>& views, const std::vector<Value>& pods,
                       Duration now) {
  std::vector<const Value*> pending;
  for (const Value& pod : pods) {
    if (is_unschedulable(pod)) pending.push_back(&pod);
  }
  const auto room = [&](const GroupView& view) {
    const auto until = backed_off_until_.find(view.group.id);
    return until != backed_off_until_.end() && now < until->second
               ? 0
               : view.group.max - view.target - view.growth;
  };
  // Pods go first to the nodes that are on their way, and to those that are still empty.
  for (const GroupView& view : views) {
    const auto in_use = std::ranges::count_if(view.nodes, [&](const Value* node) {
      return has_started(*node) && std::ranges::any_of(pods, [&](const Value& pod) {
               return needs_its_node(pod, *node);
             });
    });
    pack(pending, view.sample, view.target - static_cast<int>(in_use));
  }
  const std::string& label = flags_["balancing-label"].text();
  for (GroupView& view : views) {
    const std::vector<const Value*> before = pending;
    std::vector<GroupView*> alike;
    int capacity = 0;
    for (GroupView& other : views) {
      const Value& mine = view.sample["metadata"]["labels"][label];
      std::vector<const Value*> here = before;
      std::vector<const Value*> there = before;
      pack(here, view.sample, static_cast<int>(before.size()));
      pack(there, other.sample, static_cast<int>(before.size()));
      if (&other != &view && (!flags_["balance-similar-node-groups"].is_true() || mine.is_null() ||
                              mine != other.sample["metadata"]["labels"][label] || here != there)) {
        continue;
      }
      alike.push_back(&other);
      capacity += std::max(room(other), 0);
    }
    for (int needed = pack(pending, view.sample, capacity); needed > 0; --needed) {
      ++std::ranges::min(alike, {}, [&](const GroupView* one) {
          return std::pair(room(*one) <= 0, one->target + one->growth);
        })->growth;
    }
  }
  bool has_grown = false;
  for (GroupView& view : views) {
    if (flags_["enforce-node-group-min-size"].is_true() && room(view) > 0)
      view.growth = std::max(view.growth, view.group.min - view.target);
    if (view.growth > 0) client_.increase(view.group.id, view.growth);
    has_grown = has_grown || view.growth > 0;
  }
  return has_grown;
}

void StandIn::scale_down(kube::Api& api, const GroupView& view, const std::vector<Value>& pods,
                         Duration now) {
  constexpr const char* doom = "ToBeDeletedByClusterAutoscaler";
  int spare = view.target - view.group.min;
  for (const Value* node : view.nodes) {
    const std::string& name = kube::name_of(*node);
    Value taints = (*node)["spec"]["taints"];
    const bool is_leaving = std::ranges::any_of(view.instances, [&](const Instance& instance) {
      return instance.id == name_for(*node).provider_id && instance.state == Instance::deleting;
    });
    if (is_leaving || !has_started(*node) ||
        kube::annotation_of(*node, "cluster-autoscaler.kubernetes.io/scale-down-disabled") ==
            "true" ||
        std::ranges::any_of(pods, [&](const Value& pod) { return needs_its_node(pod, *node); })) {
      unneeded_since_.erase(name);
      continue;
    }
    const Duration unneeded_for = now - unneeded_since_.emplace(name, now).first->second;
    if (unneeded_for < flag("scale-down-unneeded-time", 10min) || now < may_shrink_at_ ||
        spare-- <= 0)
      continue;
    if (std::ranges::none_of(taints.items(),
                             [&](const Value& taint) { return taint["key"] == doom; })) {
      taints.push(Value::map({{"key", doom}, {"effect", "NoSchedule"}}));
      api.patch({"v1", "Node", "", name}, Value::map({{"spec", Value::map({{"taints", taints}})}}));
    }
    client_.delete_nodes(view.group.id, {name_for(*node)});
  }
}

}  // namespace slipway::lab::scaler
