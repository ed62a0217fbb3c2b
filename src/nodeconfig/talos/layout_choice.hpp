// Which settings are written as documents. Talos 1.14 takes each group of them in either layout. A
// group follows the contract, unless a patch gives it a setting that only the other layout has.
#pragma once

#include <vector>

#include "nodeconfig/talos/patch.hpp"

namespace slipway::nodeconfig {

/// Marks each group of settings that Talos 1.14 generates as documents. It must have its type.
void add_layout_documents(MachineConfig& config);
/// Whether a node's config has the cluster's own settings in documents.
bool has_document_layout(const MachineConfig& config);
/// Whether the document does no more than say where some settings are written.
bool only_marks_layout(const Value& document);

/// Whether it is one of Talos 1.14's that have settings of the main document.
bool is_moved_document(const Value& document);
/// Merges one as Talos 1.14 would, whatever the config's layout.
void merge_moved_document(MachineConfig& config, const Value& document, const fleet::Patch& patch);

/// Once the patches are in. Throws InputError if no layout of this Talos has all that they state.
void choose_layout(MachineConfig& config, int contract, const Version& talos,
                   const std::vector<fleet::Patch>& patches);

}  // namespace slipway::nodeconfig
