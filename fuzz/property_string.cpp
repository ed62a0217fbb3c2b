#include "clients/proxmox/property_string.hpp"

#include "base/text.hpp"
#include "fuzz/targets.hpp"

namespace slipway::fuzz {
namespace {

using proxmox::PropertyString;

bool are_alike(const PropertyString& a, const PropertyString& b) {
  return a.head() == b.head() && a.values() == b.values();
}

}  // namespace

bool property_string(std::string_view input) {
  // slipway sends a drive back with one option changed, so nothing else of it may change.
  for (const char* default_key : {"", "file"}) {
    const PropertyString read = PropertyString::parse(input, default_key);
    require(are_alike(PropertyString::parse(read.str(), default_key), read),
            "what Proxmox sent is written back the same");
  }

  // Bars part a head, a key and a value.
  std::vector<std::string> parts = split(input, '|');
  parts.resize(3);
  PropertyString built;
  try {
    built.set("size", "1G").set_head(parts[0]).set(parts[1], parts[2]);
  } catch (const Error& error) {
    require_readable(error);
    return false;
  }
  require(are_alike(PropertyString::parse(built.str()), built), "text adds no option");
  require(built.str().find_first_of("\r\n") == std::string::npos, "text adds no line");
  return true;
}

}  // namespace slipway::fuzz
