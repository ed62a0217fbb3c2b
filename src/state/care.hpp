#pragma once

// What the `state` commands do to whole documents. Each can be run again after it was cut short.

#include <optional>
#include <string>
#include <vector>

#include "state/repository.hpp"

namespace slipway::state {

/// The lease of a run that may still be working.
std::optional<Lease> live_lease(Repository& repository, const Clock& clock,
                                const std::string& name);

/// Ends that lease, if it is still the document's; its holder can then write nothing more. A local
/// lease is refused, since it exists only while its process does.
void break_lease(Repository& repository, const std::string& name, const Lease& lease);

enum class Overwrite { refuse, allow };

/// Copies every document, reads each back, and only then removes them from the source. Returns
/// their names. A rescue copy replaces the data that it follows even with `refuse`.
std::vector<std::string> migrate(Repository& from, Repository& to, const Clock& clock,
                                 const Holder& holder, Overwrite overwrite);

/// The two are the same place, opened with the old key and with the new. Returns the names of the
/// documents that still had the old one.
std::vector<std::string> rekey(Repository& with_old_key, Repository& with_new_key,
                               const Clock& clock);

}  // namespace slipway::state
