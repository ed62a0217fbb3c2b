#include <fmt/core.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "base/text.hpp"
#include "pki/certificate.hpp"
#include "pki/openssl.hpp"

namespace slipway::pki {
namespace {

using openssl::Owned;
using openssl::require;

constexpr int leaf_rsa_bits = 2048;

void add_name_part(X509_NAME* name, int field, const std::string& text) {
  // Raw UTF8String skips OpenSSL's 64-character limit, which Go and Kubernetes do not have.
  require(X509_NAME_add_entry_by_NID(name, field, V_ASN1_UTF8STRING,
                                     reinterpret_cast<const unsigned char*>(text.data()),
                                     static_cast<int>(text.size()), -1, 0) == 1,
          "set a certificate's subject");
}

void set_time(ASN1_TIME* field, Time time) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
  require(ASN1_TIME_set(field, seconds) != nullptr, "set a certificate's validity");
}

openssl::Certificate start_certificate(const Subject& subject, const Validity& validity,
                                       EVP_PKEY* key) {
  openssl::Certificate certificate(X509_new());
  const Owned<BIGNUM, BN_free> serial(BN_new());
  require(certificate && serial && X509_set_version(certificate.get(), X509_VERSION_3) == 1 &&
              BN_rand(serial.get(), 127, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) == 1 &&
              BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(certificate.get())) &&
              X509_set_pubkey(certificate.get(), key) == 1,
          "start a certificate");
  X509_NAME* name = X509_get_subject_name(certificate.get());
  for (const auto& part : subject.organizations) add_name_part(name, NID_organizationName, part);
  if (!subject.common_name.empty()) add_name_part(name, NID_commonName, subject.common_name);
  set_time(X509_getm_notBefore(certificate.get()), validity.not_before);
  set_time(X509_getm_notAfter(certificate.get()), validity.not_after);
  return certificate;
}

void add_extension(X509* certificate, X509* issuer, int extension_id, const char* value) {
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, certificate, nullptr, nullptr, 0);
  const Owned<X509_EXTENSION, X509_EXTENSION_free> extension(
      X509V3_EXT_conf_nid(nullptr, &context, extension_id, value));
  require(extension && X509_add_ext(certificate, extension.get(), -1) == 1,
          "add an extension to a certificate");
}

void add_hosts(X509* certificate, const LeafRequest& request) {
  if (request.hosts.empty()) return;
  const Owned<GENERAL_NAMES, GENERAL_NAMES_free> names(GENERAL_NAMES_new());
  for (const auto& host : request.hosts) {
    const Owned<ASN1_OCTET_STRING, ASN1_OCTET_STRING_free> address(a2i_IPADDRESS(host.c_str()));
    GENERAL_NAME* name =
        a2i_GENERAL_NAME(nullptr, nullptr, nullptr, address ? GEN_IPADD : GEN_DNS, host.c_str(), 0);
    require(name != nullptr && sk_GENERAL_NAME_push(names.get(), name) > 0,
            fmt::format("name \"{}\" in a certificate", printable(host)));
  }
  const int critical = request.subject == Subject{} ? 1 : 0;  // RFC 5280, 4.2.1.6.
  require(X509_add1_ext_i2d(certificate, NID_subject_alt_name, names.get(), critical, 0) == 1,
          "add names to a certificate");
}

const char* extended_usage(Usage usage) {
  if (usage == Usage::server_and_client) return "serverAuth,clientAuth";
  return usage == Usage::server ? "serverAuth" : "clientAuth";
}

std::string sign(X509* certificate, X509* issuer, EVP_PKEY* issuer_key) {
  const bool hashes_itself = openssl::type_of(issuer_key) == KeyType::ed25519;
  const auto buffer = openssl::new_buffer();
  require(X509_set_issuer_name(certificate, X509_get_subject_name(issuer)) == 1 &&
              X509_sign(certificate, issuer_key, hashes_itself ? nullptr : EVP_sha256()) > 0 &&
              PEM_write_bio_X509(buffer.get(), certificate) == 1,
          "sign a certificate");
  return openssl::content(buffer);
}

}  // namespace

Identity create_ca(const Subject& subject, KeyType type, const Validity& validity) {
  const Secret pem = generate_key(type, leaf_rsa_bits);
  const auto key = openssl::read_key(pem);
  const auto certificate = start_certificate(subject, validity, key.get());
  X509* self = certificate.get();
  add_extension(self, self, NID_key_usage, "critical,digitalSignature,keyCertSign");
  add_extension(self, self, NID_ext_key_usage, extended_usage(Usage::server_and_client));
  add_extension(self, self, NID_basic_constraints, "critical,CA:TRUE");
  add_extension(self, self, NID_subject_key_identifier, "hash");
  return {sign(self, self, key.get()), pem};
}

Identity issue(const Identity& ca, const LeafRequest& request) {
  const auto issuer = openssl::read_certificate(ca.certificate);
  const auto issuer_key = openssl::read_key(ca.key);
  require(X509_check_private_key(issuer.get(), issuer_key.get()) == 1, "sign with the CA's key");

  const Secret pem =
      request.key.empty() ? generate_key(request.key_type, leaf_rsa_bits) : to_pkcs8(request.key);
  const auto key = openssl::read_key(pem);
  const auto certificate = start_certificate(request.subject, request.validity, key.get());
  X509* leaf = certificate.get();
  add_extension(leaf, issuer.get(), NID_key_usage,
                openssl::type_of(key.get()) == KeyType::rsa
                    ? "critical,digitalSignature,keyEncipherment"
                    : "critical,digitalSignature");
  add_extension(leaf, issuer.get(), NID_ext_key_usage, extended_usage(request.usage));
  add_extension(leaf, issuer.get(), NID_basic_constraints, "critical,CA:FALSE");
  add_extension(leaf, issuer.get(), NID_subject_key_identifier, "hash");
  if (X509_get0_subject_key_id(issuer.get()) != nullptr) {
    add_extension(leaf, issuer.get(), NID_authority_key_identifier, "keyid");
  }
  add_hosts(leaf, request);
  return {sign(leaf, issuer.get(), issuer_key.get()), pem};
}

}  // namespace slipway::pki
