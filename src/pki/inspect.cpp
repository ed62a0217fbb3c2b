#include <array>
#include <ctime>

#include <arpa/inet.h>
#include <openssl/err.h>
#include <openssl/x509v3.h>

#include "base/digest.hpp"
#include "base/encoding.hpp"
#include "pki/certificate.hpp"
#include "pki/openssl.hpp"

namespace slipway::pki {
namespace {

using openssl::Owned;

std::string bytes_of(const ASN1_STRING* text) {
  return {reinterpret_cast<const char*>(ASN1_STRING_get0_data(text)),
          static_cast<std::size_t>(ASN1_STRING_length(text))};
}

Subject read_name(const X509_NAME* name) {
  Subject subject;
  for (int i = 0; i < X509_NAME_entry_count(name); ++i) {
    const X509_NAME_ENTRY* entry = X509_NAME_get_entry(name, i);
    const int field = OBJ_obj2nid(X509_NAME_ENTRY_get_object(entry));
    const std::string text = bytes_of(X509_NAME_ENTRY_get_data(entry));
    if (field == NID_commonName) subject.common_name = text;
    if (field == NID_organizationName) subject.organizations.push_back(text);
  }
  return subject;
}

Time read_time(const ASN1_TIME* time) {
  std::tm parts{};
  openssl::require(ASN1_TIME_to_tm(time, &parts) == 1, "read a certificate's validity");
  return Time(std::chrono::seconds(timegm(&parts)));
}

void read_hosts(const X509* certificate, CertificateInfo& info) {
  const Owned<GENERAL_NAMES, GENERAL_NAMES_free> names(static_cast<GENERAL_NAMES*>(
      X509_get_ext_d2i(certificate, NID_subject_alt_name, nullptr, nullptr)));
  for (int i = 0; i < sk_GENERAL_NAME_num(names.get()); ++i) {
    const GENERAL_NAME* name = sk_GENERAL_NAME_value(names.get(), i);
    if (name->type == GEN_DNS) info.dns_names.push_back(bytes_of(name->d.dNSName));
    if (name->type != GEN_IPADD) continue;
    const std::string address = bytes_of(name->d.iPAddress);
    if (address.size() != 4 && address.size() != 16) continue;
    std::array<char, INET6_ADDRSTRLEN> text{};
    inet_ntop(address.size() == 4 ? AF_INET : AF_INET6, address.data(), text.data(), text.size());
    info.ip_addresses.emplace_back(text.data());
  }
}

std::string key_fingerprint_of(const X509* certificate) {
  const openssl::Buffer buffer = openssl::new_buffer();
  openssl::require(i2d_X509_PUBKEY_bio(buffer.get(), X509_get_X509_PUBKEY(certificate)) == 1,
                   "read a certificate's key");
  return base64_encode(sha256(openssl::content(buffer)));
}

std::string fingerprint_of(const X509* certificate) {
  std::array<unsigned char, 32> digest{};
  openssl::require(X509_digest(certificate, EVP_sha256(), digest.data(), nullptr) == 1,
                   "hash a certificate");
  return hex_encode({reinterpret_cast<const char*>(digest.data()), digest.size()});
}

void release_list(STACK_OF(X509) * list) { sk_X509_free(list); }

/// `purpose` is one of X509_PURPOSE_*, or 0 for any.
std::optional<std::string> verify(const std::vector<openssl::Certificate>& chain, X509_STORE* store,
                                  const Expectation& expected, int purpose) {
  const Owned<STACK_OF(X509), release_list> intermediates(sk_X509_new_null());
  for (std::size_t i = 1; i < chain.size(); ++i) sk_X509_push(intermediates.get(), chain[i].get());
  const Owned<X509_STORE_CTX, X509_STORE_CTX_free> context(X509_STORE_CTX_new());
  if (X509_STORE_CTX_init(context.get(), store, chain.front().get(), intermediates.get()) != 1) {
    return "verification could not start";
  }
  X509_VERIFY_PARAM* parameters = X509_STORE_CTX_get0_param(context.get());
  X509_VERIFY_PARAM_set_time(
      parameters, std::chrono::floor<std::chrono::seconds>(expected.at).time_since_epoch().count());
  if (purpose != 0) X509_VERIFY_PARAM_set_purpose(parameters, purpose);
  const std::string& host = expected.host;
  if (!host.empty() && X509_VERIFY_PARAM_set1_ip_asc(parameters, host.c_str()) != 1) {
    // Go, which every peer of ours is written in, ignores the common name.
    X509_VERIFY_PARAM_set_hostflags(parameters, X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
    if (X509_VERIFY_PARAM_set1_host(parameters, host.data(), host.size()) != 1) {
      return "hostname mismatch";
    }
  }
  const bool trusted = X509_verify_cert(context.get()) == 1;
  ERR_clear_error();
  if (trusted) return std::nullopt;
  return X509_verify_cert_error_string(X509_STORE_CTX_get_error(context.get()));
}

}  // namespace

CertificateInfo inspect(std::string_view certificate) {
  const auto parsed = openssl::read_certificate(certificate);
  CertificateInfo info{
      .subject = read_name(X509_get_subject_name(parsed.get())),
      .issuer = read_name(X509_get_issuer_name(parsed.get())),
      .validity = {read_time(X509_get0_notBefore(parsed.get())),
                   read_time(X509_get0_notAfter(parsed.get()))},
      .is_ca = X509_check_ca(parsed.get()) == 1,
      .key_type = openssl::type_of(X509_get0_pubkey(parsed.get())),
      .fingerprint = fingerprint_of(parsed.get()),
      .key_fingerprint = key_fingerprint_of(parsed.get()),
  };
  read_hosts(parsed.get(), info);
  return info;
}

bool key_matches(std::string_view certificate, const Secret& key) {
  const bool matches = X509_check_private_key(openssl::read_certificate(certificate).get(),
                                              openssl::read_key(key).get()) == 1;
  ERR_clear_error();
  return matches;
}

std::optional<std::string> verification_failure(std::string_view certificate, std::string_view ca,
                                                const Expectation& expected) {
  const auto chain = openssl::read_certificates(certificate);
  if (chain.empty()) return "not a certificate in PEM form";
  const auto authorities = openssl::read_certificates(ca);
  if (authorities.empty()) return "the CA is not a certificate in PEM form";
  const Owned<X509_STORE, X509_STORE_free> store(X509_STORE_new());
  for (const auto& authority : authorities) X509_STORE_add_cert(store.get(), authority.get());

  if (!expected.usage) return verify(chain, store.get(), expected, 0);
  if (expected.usage != Usage::client) {
    if (auto failure = verify(chain, store.get(), expected, X509_PURPOSE_SSL_SERVER))
      return failure;
  }
  if (expected.usage == Usage::server) return std::nullopt;
  return verify(chain, store.get(), expected, X509_PURPOSE_SSL_CLIENT);
}

}  // namespace slipway::pki
