#include "lab/kube/objects.hpp"

namespace slipway::lab::kube {
namespace {

const Value nothing;

}  // namespace

Value new_object(std::string_view api_version, std::string_view kind, const std::string& ns,
                 const std::string& name) {
  Value metadata = Value::map({{"name", name}});
  if (!ns.empty()) metadata.set("namespace", ns);
  return Value::map({{"apiVersion", api_version}, {"kind", kind}, {"metadata", metadata}});
}

void set_owner(Value& object, const Value& owner) {
  const Value reference = Value::map({{"apiVersion", owner["apiVersion"]},
                                      {"kind", owner["kind"]},
                                      {"name", name_of(owner)},
                                      {"uid", owner["metadata"]["uid"]},
                                      {"controller", true}});
  object.at("metadata").set("ownerReferences", Value::list({reference}));
}

const std::string& name_of(const Value& object) { return object["metadata"]["name"].text(); }

const std::string& namespace_of(const Value& object) {
  return object["metadata"]["namespace"].text();
}

const std::string& annotation_of(const Value& object, std::string_view key) {
  return object["metadata"]["annotations"][key].text();
}

const Value& controller_of(const Value& object) {
  for (const Value& owner : object["metadata"]["ownerReferences"].items()) {
    if (owner["controller"].is_true()) return owner;
  }
  return nothing;
}

bool is_terminating(const Value& object) {
  return !object["metadata"]["deletionTimestamp"].is_null();
}

bool has_finished(const Value& pod) {
  const std::string& phase = pod["status"]["phase"].text();
  return phase == "Succeeded" || phase == "Failed";
}

const Value& condition_of(const Value& object, std::string_view type) {
  for (const Value& condition : object["status"]["conditions"].items()) {
    if (condition["type"].text() == type) return condition;
  }
  return nothing;
}

bool is_ready(const Value& object) {
  return condition_of(object, "Ready")["status"].text() == "True";
}

void set_condition(Value& status, const Condition& condition, Time now) {
  Value entry = Value::map({{"type", condition.type},
                            {"status", condition.status},
                            {"lastTransitionTime", format_time(now)}});
  if (!condition.reason.empty()) entry.set("reason", condition.reason);
  if (!condition.message.empty()) entry.set("message", condition.message);
  for (Value& old : status.at("conditions").edit_items()) {
    if (old["type"].text() != condition.type) continue;
    if (old["status"] == entry["status"])
      entry.set("lastTransitionTime", old["lastTransitionTime"]);
    old = std::move(entry);
    return;
  }
  status.at("conditions").push(std::move(entry));
}

Value to_value(const Taint& taint) {
  Value value = Value::map({{"key", taint.key}, {"effect", taint.effect}});
  if (!taint.value.empty()) value.set("value", taint.value);
  return value;
}

void merge_patch(Value& target, const Value& patch) {
  if (!patch.is_map()) {
    target = patch;
    return;
  }
  if (!target.is_map()) target = Value::map();
  for (const Value::Entry& entry : patch.entries()) {
    if (entry.value.is_null()) {
      target.erase(entry.key);
    } else {
      merge_patch(target.at(entry.key), entry.value);
    }
  }
}

}  // namespace slipway::lab::kube
