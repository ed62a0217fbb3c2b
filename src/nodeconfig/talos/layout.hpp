// Talos 1.14 has documents for most of the main document's settings, and refuses a setting in both.
// A MachineConfig has each such setting in the main document alone, so that nothing else needs to
// know the layout. What is left of a document, if only its kind, says that they are written there.
#pragma once

#include <functional>
#include <string>

#include "nodeconfig/talos/config.hpp"

namespace slipway::nodeconfig {

/// From a config as it is written.
MachineConfig gathered(MachineConfig config);
/// To the config as it is to be written.
MachineConfig spread(MachineConfig config);

/// The key of a document as which the main document's field is written, as in
/// "KubeletConfig.config.maxPods"; "" if it stays where it is. `has_kind` says which documents
/// there are.
std::string moved_path(const std::string& field,
                       const std::function<bool(const std::string&)>& has_kind);

inline constexpr const char* default_discovery = "DiscoveryServiceConfig/default";

}  // namespace slipway::nodeconfig
