#pragma once

// Reading and building Kubernetes objects.

#include <string>
#include <string_view>

#include "base/clock.hpp"
#include "base/value.hpp"
#include "lab/kube/config.hpp"

namespace slipway::lab::kube {

/// An object with only its type and name.
Value new_object(std::string_view api_version, std::string_view kind, const std::string& ns,
                 const std::string& name);
/// Makes `owner` the object's controller.
void set_owner(Value& object, const Value& owner);

const std::string& name_of(const Value& object);
const std::string& namespace_of(const Value& object);
const std::string& annotation_of(const Value& object, std::string_view key);
/// The reference to the owner that controls it, or null.
const Value& controller_of(const Value& object);
bool is_terminating(const Value& object);
/// Whether a pod has succeeded or failed.
bool has_finished(const Value& pod);

/// Null when the object's status has none of that type.
const Value& condition_of(const Value& object, std::string_view type);
bool is_ready(const Value& object);

struct Condition {
  std::string type;
  /// "True", "False" or "Unknown".
  std::string status;
  std::string reason = {};
  std::string message = {};
};

/// Replaces the one of its type in a status, keeping the transition time unless it has flipped.
void set_condition(Value& status, const Condition& condition, Time now);
inline const char* truth(bool value) { return value ? "True" : "False"; }

Value to_value(const Taint& taint);

/// RFC 7386.
void merge_patch(Value& target, const Value& patch);

}  // namespace slipway::lab::kube
