#pragma once

#include "resources/site/recorded.hpp"

namespace slipway::site {

/// The Proxmox pool that the fleet's VMs join. One that someone else made is used as it is; one
/// that slipway made goes with the last cluster, unless something else is in it by then.
class ResourcePool final : public Recorded {
 public:
  static constexpr const char* kind = "resource-pool";

  ResourcePool(const Context& context, const std::string& name, bool is_wanted)
      : Recorded(context, kind, name, is_wanted) {}
  [[nodiscard]] std::vector<std::string> claims() const override { return {"proxmox-access"}; }

 private:
  Finding examine_wanted() override;
  Finding examine_unwanted() override;
  [[nodiscard]] std::string marker() const;
  /// Null when there is none.
  [[nodiscard]] Value find() const;
  void remove_if_unused();
};

}  // namespace slipway::site
