#pragma once

#include <map>
#include <optional>
#include <string>

#include "pki/certificate.hpp"

namespace slipway::lab::talos {

/// TLS's checks, remembered: parsing a certificate costs more than all the rest of a call.
class Trust {
 public:
  /// As pki::verification_failure.
  std::optional<std::string> failure(const std::string& certificate, const std::string& ca,
                                     const pki::Expectation& expected);
  /// False too if either is unreadable.
  bool key_matches(const std::string& certificate, const Secret& key);
  const pki::CertificateInfo& inspect(const std::string& certificate);

 private:
  std::map<std::string, pki::Validity> trusted_;
  std::map<std::string, Secret> keys_;
  std::map<std::string, pki::CertificateInfo> certificates_;
};

}  // namespace slipway::lab::talos
