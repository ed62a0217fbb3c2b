#pragma once

// Certificates are PEM text. Where the text holds several, the first is meant, unless it is a
// list of CAs to trust. Text that is no certificate throws Error.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.hpp"
#include "base/secret.hpp"
#include "pki/key.hpp"

namespace slipway::pki {

/// A certificate with its private key.
struct Identity {
  std::string certificate;
  Secret key;
};

struct Subject {
  std::string common_name = {};
  std::vector<std::string> organizations = {};
  bool operator==(const Subject&) const = default;
};

struct Validity {
  Time not_before;
  Time not_after;
};

/// An operator's clock and a fresh VM's differ, so what we issue is valid from a little earlier.
inline constexpr Duration backdating = 1h;
inline constexpr Duration one_year = 365 * 24h;

inline Validity valid_for(Time now, Duration lifetime) {
  return {now - backdating, now + lifetime};
}

enum class Usage { server, client, server_and_client };

struct LeafRequest {
  Subject subject = {};
  /// Each becomes an IP name if it reads as an IPv4 or IPv6 address, else a DNS name.
  std::vector<std::string> hosts = {};
  Usage usage = Usage::server;
  Validity validity;
  KeyType key_type = KeyType::p256;
  /// Certify this key instead of a new one.
  Secret key = {};
};

/// A self-signed CA with a new key in PKCS#8. The subject may be empty.
Identity create_ca(const Subject& subject, KeyType type, const Validity& validity);
/// The key comes back in PKCS#8.
Identity issue(const Identity& ca, const LeafRequest& request);

struct CertificateInfo {
  Subject subject;
  Subject issuer;
  std::vector<std::string> dns_names;
  std::vector<std::string> ip_addresses;
  Validity validity;
  bool is_ca = false;
  KeyType key_type = KeyType::other;
  /// SHA-256 of the DER form as 64 lower-case hex digits.
  std::string fingerprint;
  /// SHA-256 of its public key's DER form in base64, as Talos logs it.
  std::string key_fingerprint;
};

CertificateInfo inspect(std::string_view certificate);
bool key_matches(std::string_view certificate, const Secret& key);

struct Expectation {
  Time at;
  /// A DNS name or an IP address that the certificate must name; not checked when empty.
  std::string host = {};
  std::optional<Usage> usage = {};
};

/// Why the certificate is not to be trusted, or nullopt when it is. Certificates after the first
/// serve as intermediates. Unreadable text is a reason too, so this never throws.
std::optional<std::string> verification_failure(std::string_view certificate, std::string_view ca,
                                                const Expectation& expected);

}  // namespace slipway::pki
