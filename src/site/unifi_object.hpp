#pragma once

#include <optional>
#include <string>
#include <vector>

#include "clients/unifi/client.hpp"
#include "site/recorded.hpp"

namespace slipway::site {

/// The fleet must have `unifi`.
unifi::Client unifi_client(const Surroundings& context);

/// UniFi has no field for an owner, so an object is ours by its id. The record is {"pending":
/// <the object>} from before the call until the id is known, and {"id", "object"} after. Nothing
/// like the object existed when `pending` was written, so one that exists now is ours.
class UnifiObject : public Recorded {
 public:
  [[nodiscard]] std::vector<std::string> claims() const override { return {"unifi"}; }

 protected:
  /// `identity` names the fields without which an object is no longer the one that was made.
  UnifiObject(const Surroundings& context, const std::string& kind, const std::string& name,
              bool is_wanted, unifi::Collection collection, std::vector<std::string> identity);

  Finding examine_unwanted() override;

  [[nodiscard]] unifi::Client client() const { return unifi_client(context_); }
  /// The live object that the record stands for; null if there is none.
  [[nodiscard]] Value find_recorded(const Value& record, const std::vector<Value>& objects) const;
  [[nodiscard]] Finding create(const Value& wanted, const std::string& reason);
  /// Records the id if that is still to do, and otherwise updates the fields that differ.
  [[nodiscard]] Finding converge(const Value& live, const Value& wanted);

 private:
  void add(const Value& wanted);

  unifi::Collection collection_;
  std::vector<std::string> identity_;
};

/// The networks that machines can be on, leaving out uplinks and VPNs.
std::vector<Value> local_networks(unifi::Client client);
/// 0 for the untagged network.
int vlan_of(const Value& network);

}  // namespace slipway::site
