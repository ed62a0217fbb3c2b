#include "tests/lab_programs/rig.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "base/yaml.hpp"
#include "lab/charts/render.hpp"
#include "lab/kube/declared_cluster.hpp"
#include "lab/programs/all.hpp"

namespace slipway::lab {
namespace {

pki::Identity new_ca(Time now) {
  return pki::create_ca({"test"}, pki::KeyType::p256, pki::valid_for(now, pki::one_year));
}

kube::ClusterConfig config_at(const std::string& address, Time now) {
  const pki::Identity ca = new_ca(now);
  return {.name = address,
          .endpoint = "https://" + address + ":6443",
          .ca_certificate = ca.certificate,
          .ca_key = ca.key,
          .service_account_key = ca.key,
          .version = "v1.34.3",
          .pod_security = parse_yaml("defaults: {enforce: baseline}")};
}

TlsSettings administrator_of(const kube::ClusterConfig& config, Time now) {
  const pki::Identity identity = kube::issue_certificate(config, kube::administrator(), {}, now);
  return {.ca = config.ca_certificate,
          .client_certificate = identity.certificate,
          .client_key = identity.key};
}

}  // namespace

TestCluster::TestCluster(kube::FakeBackend& backend, const Clock& clock, const std::string& address)
    : config(config_at(address, clock.now())),
      cluster(backend.create(config)),
      api(kube::connect(backend, config.endpoint, administrator_of(config, clock.now()))) {
  cluster->serve_at({*Ipv4::parse(address)});
  set_nodes({"one"});
  backend.tick();
}

void TestCluster::set_nodes(const std::vector<std::string>& names) {
  std::vector<kube::Kubelet> kubelets;
  kubelets.reserve(names.size());
  for (const std::string& name : names) {
    kubelets.push_back({.name = name, .os_image = "Talos (v1.12.6)", .system_uuid = "id-" + name});
  }
  cluster->run_kubelets(kubelets);
}

void TestCluster::apply(const std::string& yaml) {
  for (const Value& object : parse_yaml_documents(yaml)) api.apply(object, "test");
}

Value TestCluster::get(const kube::Ref& ref) {
  return api.knows(ref.api_version, ref.kind) ? api.get(ref).value_or(Value()) : Value();
}

void TestCluster::patch(const kube::Ref& ref, const std::string& changes) {
  api.patch(ref, parse_yaml(changes));
}

void TestCluster::install(const std::string& chart, const std::string& ns,
                          const std::string& values) {
  apply(
      fmt::format("{{apiVersion: v1, kind: Namespace, metadata: {{name: {}, labels: "
                  "{{pod-security.kubernetes.io/enforce: privileged}}}}}}",
                  ns));
  const charts::Chart wanted{chart, "1.0.0"};
  for (const Value& crd : wanted.folder_crds()) api.apply(crd, "test");
  for (Value& object : charts::render(wanted, {chart, ns, values, config.version})) {
    if (kube::namespace_of(object).empty()) object.at("metadata").set("namespace", ns);
    api.apply(object, "test");
  }
}

Rig::Rig()
    : outside{.network = *this,
              .charts = repositories,
              .git = remotes,
              .frontage = frontage,
              .reach = [](const std::string& /*service*/) {},
              .machine = [this](const std::string& node) { return machines[node]; },
              .set_folder =
                  [this](const std::string& node, const std::string& path, bool is_wanted) {
                    std::erase(machines[node].folders, path);
                    if (is_wanted) machines[node].folders.push_back(path);
                  },
              .ca = new_ca(clock.now())} {
  repositories.publish(
      parse_yaml("clusters: {a: {components: {web: {chart: {repo: 'https://c.example', name: web, "
                 "version: 1.0.0}}}}}"));
  backend.add_controller([this] { return programs::all(outside); });
  home = std::make_unique<TestCluster>(backend, clock, "192.0.2.1");
}

HttpResponse Rig::send(const HttpRequest& request) {
  return contains(request.url, ":6443") ? backend.send(request) : services(request);
}

void Rig::pass(Duration duration) {
  // Short spans in fine steps, since each link of a chain takes a pass.
  const Duration step = std::max<Duration>(2s, duration / 40);
  for (Duration passed = 0s; passed < duration; passed += step) {
    clock.sleep(step);
    backend.tick();
  }
}

std::string Rig::readiness(const kube::Ref& ref) {
  const Value object = home->get(ref);
  const Value& ready = kube::condition_of(object, "Ready");
  return ready["status"].text() + ": " + ready["message"].text();
}

std::string Rig::waiting_reason(const std::string& program) {
  const Value pod = home->api.list({"v1", "Pod"}, {"lab.slipway.dev/program=" + program}).at(0);
  return pod["status"]["containerStatuses"][0]["state"]["waiting"]["reason"].text();
}

std::string config_map(const std::string& name, const std::string& metadata) {
  return fmt::format(
      "---\n{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {}, {}}}, data: {{a: b}}}}\n",
      name, metadata);
}

std::string deployment(const std::string& name, const std::string& waiting) {
  return fmt::format(R"(---
apiVersion: apps/v1
kind: Deployment
metadata: {{name: {0}, namespace: default}}
spec:
  selector: {{matchLabels: {{app: {0}}}}}
  template:
    metadata: {{labels: {{app: {0}}}, annotations: {{lab.slipway.dev/waiting: "{1}"}}}}
    spec: {{containers: [{{name: main, image: none}}]}}
)",
                     name, waiting);
}

}  // namespace slipway::lab
