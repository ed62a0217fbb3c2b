// Small questions about Kubernetes objects.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/secret.hpp"
#include "base/value.hpp"
#include "clients/kube/client.hpp"

namespace slipway::delivery {

Value secret_object(const std::string& namespace_name, const std::string& name,
                    const std::map<std::string, Secret>& data,
                    const std::map<std::string, std::string>& labels = {});

/// "Deployment argocd/argocd-server".
std::string title_of(const Value& object);
/// "<apiVersion>|<kind>|<namespace>|<name>", as state records an object, and back.
std::string reference_to(const Value& object);
Value object_named_by(const std::string& reference);

/// The live object of that kind and name; nullopt also when the kind is not served.
std::optional<Value> look_up(kube::Client& kube, const Value& object);
/// The same with only its metadata.
std::optional<Value> look_up_metadata(kube::Client& kube, const Value& object);
/// A JSON merge patch to that object.
void patch(kube::Client& kube, const Value& object, const Value& changes);

/// Of a kind that a CRD brings.
bool is_custom_resource(const Value& object);
/// Not a Job, a Pod or a hook, which may be cleaned up once they have run.
bool is_lasting(const Value& object);
/// Whether `live` has all that `wanted` states. The server adds fields of its own.
bool includes(const Value& live, const Value& wanted);
/// Null when there is none of that type.
const Value& condition_of(const Value& object, std::string_view type);
bool holds(const Value& condition);
/// Whether a controller wrote this, a status or a condition, for the object as it is now.
bool is_current(const Value& object, const Value& report);
/// A controller's words, safe to show.
std::string quoted(const Value& text);

}  // namespace slipway::delivery
