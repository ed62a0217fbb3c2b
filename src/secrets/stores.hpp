#pragma once

#include <string_view>

#include "fleet/load/schema.hpp"

namespace slipway::secrets {

struct StoreKind;

/// The store that references name so. Throws if there is none.
const StoreKind& store_kind(std::string_view name);

/// The fleet file's schema with every store's references and settings, to load a fleet with.
const fleet::Schema& fleet_schema();

}  // namespace slipway::secrets
