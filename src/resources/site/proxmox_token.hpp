#pragma once

#include <optional>
#include <string>
#include <vector>

#include "resources/site/recorded.hpp"

namespace slipway::site {

struct Token {
  /// `user@realm!name`.
  std::string id;
  Secret secret;
};

/// What the controller with that role logs in with: `proxmox.clusterToken`, else the token minted
/// for it, else nullopt while there is none yet.
std::optional<Token> token_for(const Context& context, const std::string& role);

/// What keeps the operator's token from minting others, or nullopt.
std::optional<Error> obstacle_to_minting(proxmox::Api& api);

/// A role with just these privileges, a user with that role on `/`, and the user's one token. The
/// names hold a recorded nonce, since a role has no comment that could say whose it is.
class ProxmoxToken final : public Recorded {
 public:
  static constexpr const char* kind = "proxmox-token";

  /// Without privileges it is revoked.
  ProxmoxToken(const Context& context, const std::string& role,
               std::vector<std::string> privileges = {});
  [[nodiscard]] std::vector<std::string> claims() const override { return {"proxmox-access"}; }

 private:
  Finding examine_wanted() override;
  Finding examine_unwanted() override;
  Finding examine_role(const std::string& id);
  Finding examine_user(const std::string& id);
  void mint(const std::string& id, bool exists);

  std::vector<std::string> privileges_;
};

}  // namespace slipway::site
