#include "capi/pool_change.hpp"

#include <fmt/core.h>

namespace slipway::capi {
namespace {

constexpr const char* template_kind = "ProxmoxMachineTemplate";

const std::string& pool_in(const Value& machine_template) {
  return machine_template["spec"]["template"]["spec"]["pool"].text();
}

/// With the labels and annotations by which an engine knows it for its own.
Value successor_of(const Value& live, const std::string& pool) {
  Value object = Value::map({{"apiVersion", live["apiVersion"]}, {"kind", template_kind}});
  for (const char* key : {"name", "namespace", "labels", "annotations", "ownerReferences"}) {
    if (live["metadata"].contains(key)) object.at("metadata").set(key, live["metadata"][key]);
  }
  Value& machine = object.set("spec", live["spec"]).at("spec").at("template").at("spec");
  machine.erase("pool");
  if (!pool.empty()) machine.set("pool", pool);
  return object;
}

}  // namespace

PoolChange::PoolChange(const Manager& manager, const std::vector<Value>& wanted)
    : Resource({manager.cluster(), "machines", manager.cluster()}), manager_(manager) {
  for (const Value& object : wanted) {
    if (object["kind"].text() == template_kind)
      pools_[object["metadata"]["name"].text()] = pool_in(object);
  }
}

engine::Observation PoolChange::observe() {
  stale_ = manager_.list(template_kind);
  std::erase_if(stale_, [&](const Value& live) {
    const auto wanted = pools_.find(live["metadata"]["name"].text());
    return wanted == pools_.end() || wanted->second == pool_in(live);
  });
  return {};
}

engine::Diff PoolChange::diff() const {
  if (stale_.empty()) return {};
  const std::string& pool = pools_.at(stale_.front()["metadata"]["name"].text());
  return {.changes = {{address(), engine::Action::update,
                       fmt::format("new machines go into {}; present ones stay as they are",
                                   pool.empty() ? "no pool" : "the pool " + pool)}}};
}

engine::Outcome PoolChange::act(const engine::ReportTransfer& /*report*/) {
  if (stale_.empty()) return engine::Done{"its templates name the pool"};
  for (const Value& live : stale_) {
    const std::string& name = live["metadata"]["name"].text();
    const std::string path = manager_.path_of(template_kind, name);
    // If the run dies in between, whatever delivers the template finds it missing.
    manager_.api()->remove(path, live["metadata"]["uid"].text());
    if (!manager_.api()->get(path))
      manager_.api()->create(path.substr(0, path.rfind('/')), successor_of(live, pools_.at(name)));
  }
  return engine::Waiting{"its machine templates to be made again"};
}

}  // namespace slipway::capi
