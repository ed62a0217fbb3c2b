#pragma once

#include <map>
#include <string>

#include "lab/machine/hardware.hpp"

namespace slipway::lab {

/// The files on the volume labelled `cidata`, be it a real ISO or Proxmox's cloud-init drive; none
/// without one. Throws if there are several.
std::map<std::string, std::string> read_cidata(const Hardware& hardware);

}  // namespace slipway::lab
