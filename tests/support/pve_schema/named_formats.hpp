#pragma once

// The schema only names these formats, so their rules are written out here.

#include <string>

#include "base/value.hpp"

namespace slipway::test {

/// The keys of a named property string, in the schema's own notation; null for other names.
const Value& pve_property_format(const std::string& name);
/// A Perl pattern for a named single value; "" when any text passes or the name is unknown.
std::string pve_format_pattern(const std::string& name);
/// How many slots a key such as "scsi[n]" has.
int pve_slot_count(const std::string& family);

}  // namespace slipway::test
