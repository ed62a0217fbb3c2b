#include "clients/proxmox/hardware.hpp"

#include <algorithm>
#include <cstdint>

#include <fmt/core.h>

#include "base/encoding.hpp"
#include "clients/proxmox/property_string.hpp"
#include "clients/proxmox/replies.hpp"

namespace slipway::proxmox {
namespace {

std::vector<std::string> column(Api& api, const std::string& path, const char* key,
                                const Parameters& parameters = {}) {
  std::vector<std::string> texts;
  for (const Value rows = get_rows(api, path, key, parameters); const Value& row : rows.items())
    texts.push_back(row[key].text());
  return texts;
}

/// Null if the list has no such row.
Value row_where(Api& api, const std::string& path, const char* key, const std::string& value) {
  for (const Value rows = get_rows(api, path, key); const Value& row : rows.items()) {
    if (row[key].text() == value) return row;
  }
  return {};
}

int count_in(const Value& field) {
  return static_cast<int>(std::clamp<std::int64_t>(field.to_int().value_or(0), 0, 1 << 20));
}

}  // namespace

std::vector<MappedDevice> list_mapped_devices(Api& api, const std::string& kind) {
  std::vector<MappedDevice> devices;
  const Value rows = get_rows(api, "/cluster/mapping/" + kind, "id");
  for (const Value& row : rows.items()) {
    for (const Value& entry : row["map"].items()) {
      const auto parts = PropertyString::parse(entry.text());
      devices.push_back({row["id"].text(), parts.get("node"), parts.get("path")});
    }
  }
  return devices;
}

std::optional<int> free_mediated_devices(Api& api, const MappedDevice& device,
                                         const std::string& type) {
  // Asked by mapping, Proxmox tells only of its first device.
  const std::string path = fmt::format("/nodes/{}/hardware/pci/{}/mdev",
                                       percent_encode(device.host), percent_encode(device.path));
  try {
    return count_in(row_where(api, path, "type", type)["available"]);
  } catch (const ApiError& error) {
    if (error.cause() != ApiError::Cause::denied) throw;
    return std::nullopt;
  }
}

std::vector<std::string> list_cpu_models(Api& api, const std::string& host) {
  return column(api, fmt::format("/nodes/{}/capabilities/qemu/cpu", percent_encode(host)), "name");
}

int largest_mtu(Api& api, const std::string& host) {
  const Value rows = get_rows(api, fmt::format("/nodes/{}/network", percent_encode(host)), "iface");
  int largest = 0;
  for (const Value& row : rows.items()) largest = std::max(largest, count_in(row["mtu"]));
  return largest;
}

std::optional<bool> is_vnet_vlan_aware(Api& api, const std::string& vnet) {
  const Value row = row_where(api, "/cluster/sdn/vnets", "vnet", vnet);
  return row.is_null() ? std::nullopt : std::optional(row["vlanaware"].is_true());
}

bool is_sparse(Api& api, const std::string& storage) {
  return row_where(api, "/storage", "storage", storage)["sparse"].is_true();
}

std::vector<std::string> list_disk_volumes(Api& api, const std::string& host,
                                           const std::string& storage) {
  return column(
      api,
      fmt::format("/nodes/{}/storage/{}/content", percent_encode(host), percent_encode(storage)),
      "volid", {{"content", "images"}});
}

}  // namespace slipway::proxmox
