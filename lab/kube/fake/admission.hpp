#pragma once

// What the API server does to an object between reading and storing it. The checks throw Refusal.

#include <string>

#include "lab/kube/fake/store.hpp"

namespace slipway::lab::kube::fake {

/// The first top-level field that the kind does not have, or "".
std::string unknown_field(const Kind& kind, const Value& object);
/// Describes the first value of the wrong type among metadata, data and spec, or gives "".
std::string type_mismatch(const Kind& kind, const Value& object);

void set_defaults(const Kind& kind, Value& object, bool is_new);
/// `before` is null on creation.
void validate(const Kind& kind, const Value& before, const Value& after);
/// Refuses a new object whose namespace is missing or being deleted.
void check_namespace(const Store& store, const Kind& kind, const Value& object);
/// Refuses a new pod that has no service account, or breaks its namespace's pod-security level.
/// `restricted` is checked as far as `baseline` goes.
void admit_pod(const Store& store, const Value& pod_security, const Value& pod);

/// Nothing serves a webhook here, so one whose Service is missing fails, unless its
/// `matchConditions` are plainly false.
void call_webhooks(const Store& store, const Kind& kind, const std::string& operation);

}  // namespace slipway::lab::kube::fake
