#include "clients/proxmox/replies.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace slipway::proxmox {

Value get_rows(Api& api, const std::string& path, std::string_view key,
               const Parameters& parameters) {
  Value rows = api.get(path, parameters);
  const auto lacks_key = [&](const Value& row) { return row[key].text().empty(); };
  if (!rows.is_list() || std::ranges::any_of(rows.items(), lacks_key)) throw_unexpected(path);
  return rows;
}

void throw_unexpected(const std::string& path) {
  throw Error(fmt::format("Proxmox's answer to GET {} is not of the usual form", path),
              "check that proxmox.endpoint is Proxmox VE 8 or 9, and any proxy in front of it");
}

Bytes size_in(const Value& field) {
  return static_cast<Bytes>(std::clamp(field.to_real().value_or(0), 0.0, 0x1p52));
}

}  // namespace slipway::proxmox
