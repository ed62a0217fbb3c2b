#pragma once

#include <string>

namespace slipway::lab {

/// A new Ed25519 key, in OpenSSH's own formats.
struct SshKey {
  /// "ssh-ed25519 AAAA...", without a comment or a newline.
  std::string public_key;
  std::string private_key;

  static SshKey generate();
};

}  // namespace slipway::lab
