#include "tests/lab_kube/testbed.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "base/random.hpp"
#include "base/yaml.hpp"
#include "lab/kube/fake/backend.hpp"
#include "lab/kube/objects.hpp"
#include "lab/kube/real/backend.hpp"
#include "lab/kube/real/forwarder.hpp"
#include "lab/process/http_client.hpp"
#include "lab/site/manual_clock.hpp"

namespace slipway::lab::kube {

Testbed::Testbed(Flavour flavour)
    : first_address_{real::private_endpoint().address.bits & 0xffffff00} {
  if (flavour == Flavour::fake) {
    clock = std::make_unique<ManualClock>();
    auto fake = std::make_unique<FakeBackend>(*clock);
    transport_ = fake.get();
    backend = std::move(fake);
  } else {
    clock = std::make_unique<SystemClock>();
    backend = std::make_unique<RealBackend>(RealOptions{.node_grace_period = 8s});
    sockets_ = std::make_unique<HttpClient>();
    transport_ = sockets_.get();
  }
  const pki::Validity validity = pki::valid_for(clock->now(), pki::one_year);
  const pki::Identity ca = pki::create_ca({"", {"kubernetes"}}, pki::KeyType::p256, validity);
  const pki::Identity aggregator = pki::create_ca({}, pki::KeyType::p256, validity);
  config = {.name = "test",
            .endpoint = "https://" + address(100).str() + ":6443",
            .ca_certificate = ca.certificate,
            .ca_key = pki::to_talos_pem(ca.key),
            .aggregator_ca_certificate = aggregator.certificate,
            .aggregator_ca_key = pki::to_talos_pem(aggregator.key),
            .service_account_key = pki::to_talos_pem(pki::generate_key(pki::KeyType::p256)),
            .bootstrap_token = Secret("abcdef." + random_text(16)),
            .version = "v1.34.3",
            .pod_security = parse_yaml(R"(
              apiVersion: pod-security.admission.config.k8s.io/v1alpha1
              kind: PodSecurityConfiguration
              defaults: {enforce: baseline, enforce-version: latest}
              exemptions: {namespaces: [kube-system]})")};
  admin_ = credentials({"admin", {"system:masters"}});
}

bool Testbed::eventually(const std::function<bool()>& holds) {
  const Duration deadline = clock->elapsed() + 2min;
  while (!holds()) {
    if (clock->elapsed() > deadline) return false;
    clock->sleep(200ms);
    backend->tick();
  }
  return true;
}

TlsSettings Testbed::credentials(const pki::Subject& subject) const {
  const pki::Identity identity = pki::issue({config.ca_certificate, config.ca_key},
                                            {.subject = subject,
                                             .usage = pki::Usage::client,
                                             .validity = pki::valid_for(clock->now(), 24h)});
  return {.ca = config.ca_certificate,
          .client_certificate = identity.certificate,
          .client_key = identity.key};
}

Api Testbed::client(Ipv4 at, const TlsSettings& tls, const std::string& token) const {
  return Api(connect(*transport_, "https://" + at.str() + ":6443", tls, Secret(token)));
}

bool Testbed::answers(Ipv4 at) const {
  try {
    return admin(at).send({"GET", "/readyz"}).body.text() == "ok";
  } catch (const TransportError& error) {
    EXPECT_NE(error.cause(), TransportError::Cause::untrusted) << error.what();
    return false;
  }
}

Kubelet Testbed::kubelet(const std::string& name, int number) const {
  return {.name = name,
          .addresses = {address(number)},
          .cpus = 2,
          .memory = 4 * gib,
          .version = "v1.34.3",
          .os_image = "Talos (v1.12.6)",
          .system_uuid = random_uuid(),
          .boot_id = random_uuid()};
}

Value workload(const std::string& kind, const std::string& name, const std::string& pod_spec) {
  Value object = new_object("apps/v1", kind, "default", name);
  const Value labels = Value::map({{"app", name}});
  object.at("spec").at("selector").set("matchLabels", labels);
  Value& pod = object.at("spec").at("template");
  pod.at("metadata").set("labels", labels);
  pod.set("spec", parse_yaml("containers: [{name: main, image: example/app}]"));
  merge_patch(pod.at("spec"), parse_yaml(pod_spec));
  return object;
}

std::string refusal_of(const std::function<void()>& call) {
  try {
    call();
    return "accepted";
  } catch (const ApiError& error) {
    return fmt::format("{} {}: {}", error.status(), error.reason(), error.what());
  }
}

}  // namespace slipway::lab::kube
