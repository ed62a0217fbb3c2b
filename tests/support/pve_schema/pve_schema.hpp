#pragma once

// Checks requests against the schema that Proxmox generates from its own API definitions. It
// shares no code with the lab. Callers start with REQUIRE_UPSTREAM(). Safe from any thread.

#include <string>
#include <vector>

#include "base/http.hpp"
#include "base/value.hpp"

namespace slipway::test {

/// The schema of Proxmox VE 8 or 9, by path and then method. It is read once a process.
const Value& pve_schema(int major);

/// Whether the path is of a part of the API that the schemas here leave out.
bool pve_schema_omits(const std::string& path);

/// All that is wrong with the request, each as "POST /nodes/pve1/qemu: scsi0.ssd: <why>". Checks
/// the path, the method, whether a token may call it, the encoding, and every parameter.
std::vector<std::string> pve_schema_violations(int major, const HttpRequest& request);

}  // namespace slipway::test
