#include "clients/talos/types.hpp"

#include <array>

#include <fmt/core.h>

namespace slipway::talos {

std::string format_member_id(std::uint64_t id) { return fmt::format("{:016x}", id); }

std::string_view stage_name(Stage stage) {
  constexpr std::array names = {"unknown",       "booting",   "installing",
                                "maintenance",   "running",   "rebooting",
                                "shutting down", "resetting", "upgrading"};
  const auto index = static_cast<std::size_t>(stage);
  return names[index < names.size() ? index : 0];
}

}  // namespace slipway::talos
