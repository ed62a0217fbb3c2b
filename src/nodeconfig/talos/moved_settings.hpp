// Talos 1.14 has documents for settings that slipway keeps in the main document.
#pragma once

#include <optional>

#include "nodeconfig/talos/patch.hpp"

namespace slipway::nodeconfig {

/// For such a kind, how to say the same in the main document.
std::optional<std::string> older_form_of(const std::string& kind);

/// Throws InputError if the patch, which is yet to act, deletes such a document where the config
/// has none: the setting would stay.
void check_deletions(const MachineConfig& config, const fleet::Patch& patch);

/// Throws InputError if the patched config has a setting in both forms, or on a worker a document
/// for control planes. Talos refuses either.
void check_documents(const MachineConfig& config, const std::vector<fleet::Patch>& patches);

/// Whether a node's config has the cluster's own settings in documents.
bool has_document_layout(const MachineConfig& config);

}  // namespace slipway::nodeconfig
