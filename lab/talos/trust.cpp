#include "lab/talos/trust.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/error.hpp"

namespace slipway::lab::talos {

std::optional<std::string> Trust::failure(const std::string& certificate, const std::string& ca,
                                          const pki::Expectation& expected) {
  const std::string question =
      fmt::format("{} {} {}|{}", expected.usage ? static_cast<int>(*expected.usage) : -1,
                  expected.host, certificate, ca);
  const auto known = trusted_.find(question);
  if (known != trusted_.end() && known->second.not_before <= expected.at &&
      expected.at < known->second.not_after) {
    return std::nullopt;
  }
  auto reason = pki::verification_failure(certificate, ca, expected);
  if (!reason) {
    trusted_[question] = {expected.at, std::min(inspect(certificate).validity.not_after,
                                                inspect(ca).validity.not_after)};
  }
  return reason;
}

bool Trust::key_matches(const std::string& certificate, const Secret& key) {
  const auto known = keys_.find(certificate);
  if (known != keys_.end() && known->second == key) return true;
  try {
    if (!pki::key_matches(certificate, key)) return false;
  } catch (const Error&) {
    return false;
  }
  keys_[certificate] = key;
  return true;
}

const pki::CertificateInfo& Trust::inspect(const std::string& certificate) {
  const auto known = certificates_.find(certificate);
  if (known != certificates_.end()) return known->second;
  return certificates_[certificate] = pki::inspect(certificate);
}

}  // namespace slipway::lab::talos
