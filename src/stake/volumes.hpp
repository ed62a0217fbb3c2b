#pragma once

// Private to this library: what both kinds of question need to know of volumes.

#include <string>
#include <vector>

#include "stake/stake.hpp"

namespace slipway::stake {

const std::string& name_of(const Value& object);
/// "default/db", or only the name of what has no namespace.
std::string full_name(const Value& object);

const std::vector<Value>& all_volumes(Listings& cluster);
const std::vector<Value>& all_claims(Listings& cluster);
const std::vector<Value>& all_ceph_clusters(Listings& cluster);

/// Bound, or kept after its claim has gone. One that was never claimed is empty.
bool was_claimed(const Value& volume);
/// "claim default/db", or "volume pvc-1 of the deleted claim default/db".
std::string title_of_volume(const Value& volume);
/// A generic ephemeral volume, which is made to go with its pod.
bool is_scratch(const Value& claim);

}  // namespace slipway::stake
