#pragma once

#include <string>

#include "fleet/model/pool.hpp"
#include "nodeconfig/talos/config.hpp"

namespace slipway::nodeconfig {

/// Merges as `talosctl machineconfig patch` does, except that document kinds need not be known,
/// and that a JSON patch acts on the main document even when there are others. Throws InputError
/// with the place in the patch's file; the config may then be half patched.
void apply_patch(MachineConfig& config, const fleet::Patch& patch);

/// Throws InputError at `place`, a part of the patch. Its line is not shown, as patches can hold
/// secrets.
[[noreturn]] void refuse_patch(const fleet::Patch& patch, Mark place, std::string problem,
                               std::string hint);

/// The two halves of apply_patch(), each for one of the patch's documents.
void merge_document(MachineConfig& config, const Value& document, const fleet::Patch& patch);
void apply_json_patch(Value& target, const Value& operations, const fleet::Patch& patch);

}  // namespace slipway::nodeconfig
