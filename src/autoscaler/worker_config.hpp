#pragma once

#include "autoscaler/record.hpp"
#include "autoscaler/settings.hpp"

namespace slipway::autoscaler {

/// The pool's config with one node's name, addresses, zone and provider id.
Secret worker_config(const vm::Spec& spec, const PoolSettings& pool, const Instance& instance);
/// That config on a first-boot ISO.
Secret worker_seed(const vm::Spec& spec, const PoolSettings& pool, const Instance& instance);

}  // namespace slipway::autoscaler
