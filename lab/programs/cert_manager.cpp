// cert-manager. The lab's CA stands for Let's Encrypt.

#include <fmt/core.h>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "base/value_paths.hpp"
#include "lab/programs/all.hpp"
#include "lab/programs/gateways.hpp"

namespace slipway::lab::programs {
namespace {

constexpr const char* cert_version = "cert-manager.io/v1";

/// A Gateway's listeners in the form of an Ingress's `tls`.
Value tls_of(const Value& gateway) {
  Value all = Value::list();
  for (const Value& listener : gateway["spec"]["listeners"].items()) {
    if (!listener.contains("hostname") || listener["tls"]["mode"] != "Terminate") continue;
    all.push(Value::map({{"secretName", listener["tls"]["certificateRefs"][0]["name"]},
                         {"hosts", Value::list({listener["hostname"]})}}));
  }
  return all;
}

void request_certificates(const Pass& pass, const Value& ingress, const Value& wanted) {
  const std::string& shared = annotation_of(ingress, "cert-manager.io/cluster-issuer");
  const std::string& own = annotation_of(ingress, "cert-manager.io/issuer");
  if (shared.empty() && own.empty()) return;
  for (const Value& tls : wanted.items()) {
    if (!tls.contains("secretName")) continue;
    Value certificate = kube::new_object(cert_version, "Certificate", namespace_of(ingress),
                                         tls["secretName"].text());
    certificate.at("spec")
        .set("secretName", tls["secretName"])
        .set("dnsNames", tls["hosts"])
        .set("issuerRef", Value::map({{"kind", shared.empty() ? "Issuer" : "ClusterIssuer"},
                                      {"name", shared.empty() ? own : shared}}));
    kube::set_owner(certificate, ingress);
    pass.cluster.ensure(certificate, "cert-manager");
  }
}

/// Why no challenge of that issuer can be answered, or "".
std::string issuer_problem(const Pass& pass, const Value& issuer, const std::string& home) {
  if (!kube::is_ready(issuer)) return "the issuer does not exist or is not ready";
  for (const Value& solver : issuer["spec"]["acme"]["solvers"].items()) {
    const Value& token = solver["dns01"]["cloudflare"]["apiTokenSecretRef"];
    const std::string& ns = namespace_of(issuer).empty() ? home : namespace_of(issuer);
    if (!token.is_null() &&
        pass.cluster.secret(ns, token["name"].text(), token["key"].text()).empty()) {
      return fmt::format(R"(error getting cloudflare secret: secret "{}" not found)",
                         token["name"].text());
    }
  }
  return {};
}

void issue_certificate(const Pass& pass, const Value& certificate, const std::string& home) {
  const Value& spec = certificate["spec"];
  Value secret =
      kube::new_object("v1", "Secret", namespace_of(certificate), spec["secretName"].text());
  const std::string names = join(spec["dnsNames"].to_strings(), ",");
  const Value& existing = pass.cluster.find(Ref::of(secret));
  if (existing.is_null() || annotation_of(existing, "cert-manager.io/alt-names") != names) {
    const Value& reference = spec["issuerRef"];
    const Value& issuer = pass.cluster.find(
        {cert_version, reference.contains("kind") ? reference["kind"].text() : "Issuer",
         namespace_of(certificate), reference["name"].text()});
    if (const std::string problem = issuer_problem(pass, issuer, home); !problem.empty()) {
      return pass.report(certificate, {"Ready", "False", "DoesNotExist", problem});
    }
    const std::string& server = issuer["spec"]["acme"]["server"].text();
    const bool is_public = !server.empty() && !contains(server, "staging");
    const pki::Validity validity = pki::valid_for(pass.now(), 90 * 24h);
    const pki::Identity ca = is_public
                                 ? pass.outside.ca
                                 : pki::create_ca({name_of(issuer)}, pki::KeyType::p256, validity);
    const pki::Identity identity =
        pki::issue(ca, {.hosts = spec["dnsNames"].to_strings(), .validity = validity});
    secret.at("metadata")
        .at("annotations")
        .set("cert-manager.io/alt-names", names)
        .set("lab.slipway.dev/public", is_public ? "true" : "false");
    secret.set("type", "kubernetes.io/tls")
        .at("data")
        .set("ca.crt", base64_encode(ca.certificate))
        .set("tls.crt", base64_encode(identity.certificate))
        .set("tls.key", base64_encode(identity.key.reveal()));
    pass.cluster.apply(secret, "cert-manager");
  }
  pass.report(certificate,
              {"Ready", "True", "Ready", "Certificate is up to date and has not expired"});
}

/// What its cainjector does for a webhook.
void inject_ca(const Pass& pass, const Value& object) {
  const std::vector<std::string> from =
      split(annotation_of(object, "cert-manager.io/inject-ca-from"), '/');
  if (from.size() != 2) return;
  const Value& certificate = pass.cluster.find({cert_version, "Certificate", from[0], from[1]});
  const Value& ca = pass.cluster.find(
      {"v1", "Secret", from[0], certificate["spec"]["secretName"].text()})["data"]["ca.crt"];
  Value changes;
  if (object.contains("webhooks")) {
    for (Value webhook : object["webhooks"].items()) {
      webhook.at("clientConfig").set("caBundle", ca);
      changes.at("webhooks").push(std::move(webhook));
    }
  } else if (object["spec"]["conversion"].contains("webhook")) {
    place_at(changes, "spec.conversion.webhook.clientConfig.caBundle") = ca;
  }
  if (!ca.is_null() && !inside::covers(object, changes))
    pass.cluster.patch(Ref::of(object), changes);
}

class CertManager final : public Program {
 public:
  void run(const Pass& pass) override {
    const Value* pod = pass.running("cert-manager");
    if (pod == nullptr) return;
    // An ACME account needs no solver, so a missing token shows only on a Certificate.
    for (const char* kind : {"ClusterIssuer", "Issuer"}) {
      for (const Value& issuer : pass.cluster.all(cert_version, kind)) {
        const bool is_acme = issuer["spec"].contains("acme");
        pass.report(issuer, {"Ready", "True", is_acme ? "ACMEAccountRegistered" : "IsReady"});
      }
    }
    for (const Value& ingress : pass.cluster.all("networking.k8s.io/v1", "Ingress")) {
      request_certificates(pass, ingress, ingress["spec"]["tls"]);
    }
    const Value config = Pass::settings(*pod);
    if (config["gatewayAPI"]["enabled"].is_true() || config["enableGatewayAPI"].is_true()) {
      for (const Value& gateway : pass.cluster.all(gateway_version, "Gateway"))
        request_certificates(pass, gateway, tls_of(gateway));
    }
    for (const Value& certificate : pass.cluster.all(cert_version, "Certificate")) {
      issue_certificate(pass, certificate, namespace_of(*pod));
    }
    // Only Cluster API's real providers ask for this, and CRDs are costly to read.
    if (pass.outside.real.components.empty()) return;
    for (const Ref& kind :
         {Ref{"admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration"},
          Ref{"admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration"},
          Ref{"apiextensions.k8s.io/v1", "CustomResourceDefinition"}}) {
      for (const Value& object :
           pass.cluster.all(kind.api_version, kind.kind, "cluster.x-k8s.io/provider"))
        inject_ca(pass, object);
    }
  }
};

}  // namespace

std::unique_ptr<Program> make_cert_manager() { return std::make_unique<CertManager>(); }

}  // namespace slipway::lab::programs
