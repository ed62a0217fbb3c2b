#pragma once

// Substitution and conditions on the parsed tree. A fact replaces a whole value and is never read
// again as a pattern, so users' text cannot change the structure around it.
//
//   $a.b                the fact at that path, as a value or a key; `$$x` is the text `$x`
//   $if TESTS: BODY     in a map, merges BODY in; as a list's item, splices it in
//   $unless TESTS: BODY
//   $each PATH: BODY    as a list's item: BODY for each element, which it sees as `$item`
//   {$join: [...]}      the parts as one text
//   {$json: VALUE}      the value as JSON text
//
// TESTS are separated by spaces and must all hold: `path`, `path=text`, `path<3` or `path>3`, each
// perhaps after `!`. A null fact drops its key or item, and a map or list that this empties goes
// too.

#include "base/value.hpp"

namespace slipway::catalog {

/// Throws Error for a fact that does not exist, so that a misspelling cannot pass for false. Paths
/// under a null, and under `settings`, `given` and `values`, which users fill, are null instead.
Value expand(const Value& pattern, const Value& facts);

/// As Helm does it: maps merge, and anything else replaces. Nulls are kept.
void merge_into(Value& base, const Value& overlay);

}  // namespace slipway::catalog
