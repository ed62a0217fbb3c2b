#include "tests/autoscaler/rig.hpp"

#include <fmt/core.h>

#include "base/encoding.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "base/yaml.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/pve_schema/pve_schema.hpp"

namespace slipway::test {

std::string scaled_fleet(const std::string& pool, const std::string& cluster,
                         const std::string& proxmox) {
  return fmt::format(R"(version: 1
name: site
proxmox: {{endpoint: "https://pve.example.net:8006", storage: local-lvm, {}}}
clusters:
  home:
    network: {{subnet: 10.9.0.0/24}}
    controlPlane: {{count: 1}}
    autoscaler: {{image: "registry.example.net/slipway:0.1.0"}}
    {}
    workers:
      burst: {{{}}}
)",
                     proxmox, cluster, pool);
}

std::string scaled_k3s_fleet(const std::string& pool, const std::string& cluster,
                             const std::string& proxmox) {
  return scaled_fleet(
      pool, "distribution: k3s\n    template: 9000\n    kubernetes: v1.33.6\n    " + cluster,
      proxmox);
}

Replica::Replica(World& world, const std::string& server, const std::string& ca,
                 const Secret& token)
    : world_(world),
      access_(*this, server, {.ca = ca}, [token] { return Secret(token); }),
      telemetry_(world.clock(), [this](const std::string& line) { log += line; }),
      provider_({*this, *this, world.clock()}, access_.client(), telemetry_,
                "pod-" + random_text(6)) {}

void Replica::tick() {
  if (is_dead || is_frozen) return;
  if (const Duration now = world_.clock().elapsed(); now >= keep_at_) {
    keep_at_ = now + autoscaler::Provider::keep_period;
    provider_.keep();
  }
  for (int pieces = 0; !is_dead && provider_.work(); ++pieces)
    ASSERT_LT(pieces, 1000) << "it never rests\n" << log;
}

RpcResponse Replica::answer(RpcRequest request) {
  request.tls.client_certificate = "verified by the listener";
  RpcResponse response = provider_.answer(request);
  return is_dead ? RpcResponse{RpcCode::unavailable, "the connection was closed"} : response;
}

bool Replica::admit(bool is_write) {
  if (is_dead) return false;
  if (!is_write || !writes_left || --*writes_left > 0) return true;
  is_dead = true;
  return last_write_takes_effect;
}

HttpResponse Replica::send(const HttpRequest& request) {
  const bool is_write = request.method != "GET" && !contains(request.url, "/leases/");
  if (contains(request.url, "/api2/json")) {
    if (has_upstream()) {
      EXPECT_THAT(pve_schema_violations(9, request), testing::IsEmpty());
    }
    if (is_write && before_proxmox_write) before_proxmox_write();
    if (is_write && !is_dead) ++proxmox_writes;
  }
  HttpResponse response;
  if (admit(is_write)) response = journal ? journal->send(request) : world_.site().send(request);
  if (is_dead) throw TransportError(TransportError::Cause::interrupted, "the process has died");
  return response;
}

RpcResponse Replica::call(const RpcRequest& request) {
  RpcResponse response;
  if (admit(request.method.ends_with("/ApplyConfiguration")))
    response = journal ? journal->call(request) : world_.site().call(request);
  return is_dead ? RpcResponse{RpcCode::unavailable, "the process has died"} : response;
}

Rig::Rig(const std::string& fleet, const WorldOptions& options)
    : Rig(fleet, options, [](Rig& rig) {
        const testing::AssertionResult converged = rig.world.converges();
        if (!converged) throw Error(converged.message());
      }) {}

Rig::Rig(const std::string& fleet, const WorldOptions& options,
         const std::function<void(Rig&)>& begin)
    : world(fleet, options), client([this](const RpcRequest& request) {
        for (Replica& replica : replicas) {
          if (!replica.is_dead && !replica.is_frozen && replica.provider().page("/readyz").ok())
            return replica.answer(request);
        }
        return RpcResponse{RpcCode::unavailable, "no replica is ready"};
      }) {
  world.on_tick = [this] { tick(); };
  begin(*this);
  EXPECT_TRUE(until([&] { return code_of([&] { client.refresh(); }) == RpcCode::ok; }));
  stand_in.reset();
}

void Rig::start_stand_in() {
  const Value pod = api()
                        .get({"apps/v1", "Deployment", "kube-system", "cluster-autoscaler"})
                        .value()["spec"]["template"];
  stand_in.emplace(client,
                   parse_yaml(lab::kube::annotation_of(pod, "lab.slipway.dev/settings"))["flags"]);
}

void Rig::tick() {
  const auto cluster = world.site().kubernetes("home");
  if (!cluster || !cluster->is_ready()) {
    for (Replica& replica : replicas) replica.tick();
    return;
  }
  if (replicas.empty() && starts_provider) {
    try {
      const auto deployment =
          api().get({"apps/v1", "Deployment", "kube-system", "slipway-autoscaler"});
      if (!deployment) return;
      start_replica().journal = journal;
      start_stand_in();
    } catch (const TransportError&) {
      return;  // The VIP is not up yet.
    }
  }
  for (Replica& replica : replicas) replica.tick();
  try {
    if (stand_in) stand_in->run(api(), world.clock().elapsed());
  } catch (const RpcRefusal& error) {
    EXPECT_EQ(error.code(), RpcCode::unavailable) << error.what();
  } catch (const TransportError&) {
    // The control plane is restarting.
  }
}

Replica& Rig::start_replica() {
  const Value deployment =
      api().get({"apps/v1", "Deployment", "kube-system", "slipway-autoscaler"}).value();
  const std::string& account = deployment["spec"]["template"]["spec"]["serviceAccountName"].text();
  const Value request = parse_yaml(
      "{apiVersion: authentication.k8s.io/v1, kind: TokenRequest, spec: {expirationSeconds: "
      "604800}}");
  const lab::kube::ApiReply minted =
      api().send({"POST",
                  "/api/v1/namespaces/kube-system/serviceaccounts/" + account + "/token",
                  {},
                  request});
  const Value cluster = parse_yaml(world.run({"kubeconfig", "home"}).out)["clusters"][0]["cluster"];
  return replicas.emplace_back(world, cluster["server"].text(),
                               base64_decode(cluster["certificate-authority-data"].text()).value(),
                               Secret(minted.body["status"]["token"].as_text()));
}

testing::AssertionResult Rig::until(const std::function<bool()>& holds, Duration limit) {
  for (Duration passed = 0s; passed <= limit; passed += 1s) {
    if (holds()) return testing::AssertionSuccess();
    world.pass(1s);
  }
  return testing::AssertionFailure()
         << "not within " << format_duration(limit) << "; the provider's log:\n"
         << (replicas.empty() ? "" : replicas.back().log);
}

testing::AssertionResult Rig::settles_at(std::size_t count, const std::string& pool) {
  return until([&] {
    std::vector<lab::scaler::Instance> instances;
    if (code_of([&] { instances = client.instances(pool); }) != RpcCode::ok ||
        instances.size() != count)
      return false;
    std::set<std::string> listed;
    std::set<std::string> made;
    std::set<std::string> ready;
    for (const auto& instance : instances) {
      if (instance.state != lab::scaler::Instance::running) return false;
      listed.insert(instance.id);
    }
    for (const auto& vm : vms(pool)) made.insert(fmt::format("proxmox://site/{}", vm.vmid));
    for (const Value& node : nodes(pool))
      ready.insert(lab::kube::is_ready(node) ? node["spec"]["providerID"].text() : "not Ready");
    return listed.size() == count && made == listed && ready == listed;
  });
}

testing::AssertionResult Rig::grows_to(int count, const std::string& pool) {
  client.increase(pool, count - client.target_size(pool));
  return settles_at(static_cast<std::size_t>(count), pool);
}

void Rig::delete_all(const std::string& pool) {
  std::vector<lab::scaler::NodeName> names;
  for (const auto& instance : client.instances(pool)) names.push_back(instance.as_node());
  client.delete_nodes(pool, names);
}

lab::scaler::Instance Rig::await_failure(Duration limit) {
  lab::scaler::Instance failed;
  EXPECT_TRUE(until(
      [&] {
        for (const auto& instance : client.instances("burst")) {
          if (!instance.error_code.empty()) failed = instance;
        }
        return !failed.id.empty();
      },
      limit));
  EXPECT_EQ(failed.state, lab::scaler::Instance::creating);
  return failed;
}

std::vector<lab::proxmox::VmView> Rig::vms(const std::string& pool) {
  std::vector<lab::proxmox::VmView> found = world.proxmox().vms();
  std::erase_if(found, [&](const auto& vm) { return !vm.name.starts_with("home-" + pool + "-"); });
  return found;
}

Words Rig::vm_names(const std::string& pool) {
  Words names;
  for (const auto& vm : vms(pool)) names.push_back(vm.name);
  return names;
}

std::vector<Value> Rig::nodes(const std::string& pool) {
  std::vector<Value> found = api().list({"v1", "Node"});
  std::erase_if(found, [&](const Value& node) {
    return !lab::kube::name_of(node).starts_with("home-" + pool + "-");
  });
  return found;
}

void Rig::deploy(int pods, const std::string& size) {
  api().apply(parse_yaml(fmt::format(R"(
apiVersion: apps/v1
kind: Deployment
metadata: {{name: work, namespace: default}}
spec:
  replicas: {}
  selector: {{matchLabels: {{app: work}}}}
  template:
    metadata: {{labels: {{app: work}}}}
    spec:
      nodeSelector: {{slipway.dev/size: {}}}
      containers: [{{name: main, image: work, resources: {{requests: {{cpu: 1500m}}}}}}]
)",
                                     pods, size)),
              "test");
}

lab::kube::Api& Rig::api() {
  if (!api_) api_.emplace(world.kube("home"));
  return *api_;
}

RpcCode code_of(const std::function<void()>& call) {
  try {
    call();
  } catch (const RpcRefusal& error) {
    return error.code();
  }
  return RpcCode::ok;
}

}  // namespace slipway::test
