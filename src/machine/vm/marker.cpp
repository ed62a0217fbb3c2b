#include "machine/vm/marker.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace slipway::vm {
namespace {

constexpr std::string_view prefix = "slipway-owner:";

}  // namespace

Marker Marker::of(const Owner& owner, const VmRecord& record) {
  return {owner, record.node, record.vmid, record.nonce};
}

std::optional<Marker> Marker::find_in(const std::string& description) {
  const std::size_t start = description.find(prefix);
  if (start == std::string::npos) return std::nullopt;
  const std::size_t end = description.find_first_of("\r\n", start);
  std::map<std::string, std::string> fields;
  for (const std::string& word : split(description.substr(start, end - start), ' ')) {
    const std::size_t equals = word.find('=');
    if (equals != std::string::npos)
      fields.emplace(word.substr(0, equals), word.substr(equals + 1));
  }
  return Marker{{fields["fleet"], fields["cluster"], fields["id"]},
                fields["node"],
                static_cast<int>(parse_int(fields["vmid"]).value_or(0)),
                fields["nonce"]};
}

std::string Marker::line() const {
  return fmt::format("{} fleet={} cluster={} id={} node={} vmid={} nonce={}", prefix, owner.fleet,
                     owner.cluster, owner.cluster_id, node, vmid, nonce);
}

std::string Marker::description() const {
  return fmt::format(
      "Kubernetes node {}, managed by slipway. Add notes freely, but keep the next line.\n\n{}",
      node, line());
}

}  // namespace slipway::vm
