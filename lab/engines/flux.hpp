#pragma once

// What Flux's controllers share.

#include "lab/engines/manifests.hpp"

namespace slipway::lab::engines {

inline constexpr const char* flux_source_version = "source.toolkit.fluxcd.io/v1";
inline constexpr const char* flux_finalizer = "finalizers.fluxcd.io";
/// How soon the controller in that pod looks again at what waits for a dependency.
Duration dependency_period(const Value& pod);

/// Ends a reconciliation with Ready False and that reason.
class FluxFailure : public Error {
 public:
  FluxFailure(std::string reason, const std::string& message)
      : Error(message), reason_(std::move(reason)) {}
  [[nodiscard]] const std::string& reason() const { return reason_; }

 private:
  std::string reason_;
};

/// The object's generation and its `requestedAt`, either of which calls for a reconciliation.
std::string trigger_of(const Value& object);
/// Whether that controller gives up a health check when it has something newer to apply.
bool cancels_checks(const Value& pod);
/// Sets Ready for the object's generation, and acknowledges its `requestedAt`.
void set_flux_ready(Value& status, const Value& object, const kube::Condition& ready, Time now);
void set_flux_condition(Value& status, const Value& object, const kube::Condition& condition,
                        Time now);

/// The source that a `sourceRef` or `chartRef` of the object names; null if it is missing.
const Value& source_for(View& home, const Value& object, const Value& reference);
/// Throws FluxFailure unless all of `dependsOn` are ready.
void check_dependencies(View& home, const Value& object, const std::string& revision = {});
/// The cluster of its `kubeConfig`, else `home`. Throws Error.
View& target_cluster(const Pass& pass, View& home, const Value& object);

Value to_inventory(const std::vector<Value>& objects);
std::vector<Ref> from_inventory(const Value& inventory);
/// Deletes what the first inventory has and the second lacks.
void delete_dropped(View& cluster, const Value& before, const Value& after,
                    const std::function<bool(const Value& live)>& is_kept);

/// Those that are not ready yet, as Flux lists them; "" if none. Throws Error if one has failed.
std::string unready_among(View& cluster, const std::vector<Ref>& objects);

}  // namespace slipway::lab::engines
