#include "tests/lab_talos/bench.hpp"

#include <fmt/core.h>

#include "base/encoding.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "base/yaml.hpp"
#include "lab/kube/objects.hpp"
#include "tests/support/paths.hpp"

namespace slipway::lab::bench {
namespace {

std::string varint(std::uint64_t value) {
  std::string bytes;
  for (; value >= 128; value >>= 7) bytes += static_cast<char>(value | 128);
  return bytes + static_cast<char>(value);
}

std::uint64_t take_varint(std::string_view& bytes) {
  std::uint64_t value = 0;
  for (int shift = 0;; shift += 7) {
    const auto byte = static_cast<std::uint8_t>(bytes.at(0));
    bytes.remove_prefix(1);
    value |= std::uint64_t{byte & 127U} << shift;
    if (byte < 128) return value;
  }
}

SiteSetup setup_for(const std::string& network, Pace pace) {
  return {.networks = {{.subnet = *Cidr::parse(network + "0/24"),
                        .gateway = *Ipv4::parse(network + "1"),
                        .dhcp = IpRange::parse(fmt::format("{0}100-{0}120", network))}},
          .pace = pace};
}

std::string full_name(const std::string& method) {
  return method.starts_with('/') ? method : "/machine.MachineService/" + method;
}

}  // namespace

std::string text_field(int number, const std::string& value) {
  return varint(number << 3 | 2) + varint(value.size()) + value;
}

std::string number_field(int number, std::uint64_t value) {
  return varint(number << 3) + varint(value);
}

std::vector<std::string> fields(const std::string& message, const std::vector<int>& path) {
  if (path.empty()) return {message};
  std::vector<std::string> found;
  for (std::string_view rest = message; !rest.empty();) {
    const std::uint64_t tag = take_varint(rest);
    const std::uint64_t number = take_varint(rest);
    const bool has_length = (tag & 7) == 2;
    const std::string value =
        has_length ? std::string(rest.substr(0, number)) : std::to_string(number);
    if (has_length) rest.remove_prefix(number);
    if (static_cast<int>(tag >> 3) != path.front()) continue;
    for (std::string& inner : fields(value, {path.begin() + 1, path.end()}))
      found.push_back(std::move(inner));
  }
  return found;
}

std::string field(const std::string& message, const std::vector<int>& path) {
  const auto all = fields(message, path);
  return all.empty() ? "" : all.front();
}

std::string outcome(const RpcResponse& response) {
  return fmt::format("{} {}", static_cast<int>(response.code), response.error);
}

// `talosctl gen secrets` would spend a second of each test on an RSA key.
Talosctl::Talosctl() {
  const pki::Validity validity = pki::valid_for(SystemClock().now(), 10 * pki::one_year);
  os_ca = pki::create_ca({"", {"talos"}}, pki::KeyType::ed25519, validity);
  kubernetes_ca = pki::create_ca({"", {"kubernetes"}}, pki::KeyType::p256, validity);
  const auto key = [](const Secret& pem) { return base64_encode(pki::to_talos_pem(pem).reveal()); };
  const auto pair = [&](const pki::Identity& ca) {
    return Value::map({{"crt", base64_encode(ca.certificate)}, {"key", key(ca.key)}});
  };
  const auto token = [] { return random_text(6) + "." + random_text(16); };
  const auto secret = [] { return base64_encode(random_bytes(32)); };
  Value bundle;
  bundle.at("cluster").set("id", secret()).set("secret", secret());
  bundle.at("secrets").set("bootstraptoken", token()).set("secretboxencryptionsecret", secret());
  bundle.at("trustdinfo").set("token", token());
  bundle.at("certs").set("os", pair(os_ca)).set("k8s", pair(kubernetes_ca));
  for (const char* name : {"etcd", "k8saggregator"}) {
    bundle.at("certs").set(name, pair(pki::create_ca({name}, pki::KeyType::p256, validity)));
  }
  bundle.at("certs").at("k8sserviceaccount").set("key", key(pki::generate_key(pki::KeyType::p256)));
  write_file(folder / "secrets.yaml", to_yaml(bundle));
}

CommandResult Talosctl::run(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), test::tool("talosctl"));
  return slipway::run({.arguments = arguments,
                       .environment = {{"HOME", folder.path()},
                                       {"TALOSCONFIG", folder / "talosconfig"},
                                       {"no_proxy", "*"},
                                       {"NO_PROXY", "*"}},
                       .directory = folder.path(),
                       .timeout = 1min});
}

std::string Talosctl::generate(const std::string& type, const std::string& endpoint,
                               const std::string& contract, const std::string& patch) const {
  std::vector<std::string> arguments = {"gen",
                                        "config",
                                        "demo",
                                        "https://" + endpoint + ":6443",
                                        "--with-secrets=secrets.yaml",
                                        "--output=-",
                                        "--with-docs=false",
                                        "--with-examples=false",
                                        "--kubernetes-version=1.33.1",
                                        "--output-types=" + type,
                                        "--talos-version=" + contract};
  if (!patch.empty()) arguments.push_back("--config-patch=" + patch);
  const CommandResult result = run(arguments);
  if (result.status != 0) throw Error(result.err);
  return result.out;
}

TlsSettings Talosctl::client(const std::string& role, Time now, Duration lifetime) const {
  const pki::Identity identity = pki::issue(os_ca, {.subject = {"", {role}},
                                                    .usage = pki::Usage::client,
                                                    .validity = pki::valid_for(now, lifetime),
                                                    .key_type = pki::KeyType::ed25519});
  return {.ca = os_ca.certificate,
          .client_certificate = identity.certificate,
          .client_key = identity.key};
}

std::string edited(const std::string& config, const std::string& changes) {
  std::vector<Value> documents = parse_yaml_documents(config);
  for (const Value& change : parse_yaml_documents(changes)) {
    if (change.contains("kind")) {
      documents.emplace_back(change).set("apiVersion", "v1alpha1");
    } else {
      kube::merge_patch(documents.front(), change);
    }
  }
  return to_yaml_documents(documents);
}

Bench::Bench(std::string network, Pace pace)
    : network_(std::move(network)),
      site_(setup_for(network_, pace), clock_, backend_),
      schematic_(site_.factory().add_schematic(
          parse_yaml("customization: {systemExtensions: {officialExtensions: "
                     "[siderolabs/qemu-guest-agent]}}"))),
      admin_(talosctl_.client("os:admin", clock_.now())) {
  clock_.on_advance([this] { site_.tick(); });
}

std::string Bench::address(int node) const { return network_ + std::to_string(10 + node); }

std::string Bench::installer(const std::string& version) const {
  return fmt::format("factory.talos.dev/nocloud-installer/{}:{}", schematic_, version);
}

std::string Bench::upload(const std::string& content, const std::string& name,
                          const std::string& bytes) {
  const std::string part = "--edge\r\nContent-Disposition: form-data; name=";
  write_file(talosctl_.folder / name, bytes);
  const HttpResponse response = site_.send(
      {.method = "POST",
       .url = site_.setup().endpoints.front().url + "/api2/json/nodes/pve1/storage/local/upload",
       .headers = {{"Authorization", "PVEAPIToken=" + site_.setup().proxmox.api_token()},
                   {"Content-Type", "multipart/form-data; boundary=edge"}},
       .body = fmt::format("{0}\"content\"\r\n\r\n{1}\r\n{0}\"filename\"; filename=\"{2}\"\r\n"
                           "Content-Type: application/octet-stream\r\n\r\n",
                           part, content, name),
       .body_file = talosctl_.folder / name,
       .body_tail = "\r\n--edge--\r\n"});
  if (!response.ok()) throw Error(response.reason + response.body);
  while (site_.proxmox().has_running_tasks()) clock_.sleep(1s);
  return fmt::format("local:{}/{}", content, name);
}

std::string Bench::image(const std::string& version, const std::string& format) {
  const std::string name = fmt::format("talos-{}.{}", version, format);
  if (made_.contains(name)) return made_[name];
  const std::string file = talosctl_.folder / "download";
  site_.send({.url = fmt::format("https://factory.talos.dev/image/{}/{}/nocloud-amd64.{}",
                                 schematic_, version, format),
              .download_to = file});
  return made_[name] = upload(format == "iso" ? "iso" : "import", name, read_file(file));
}

void Bench::create(int node, const Parameters& changes, const std::string& version) {
  std::map<std::string, std::string> options = {
      {"vmid", std::to_string(100 + node)},
      {"name", fmt::format("n{}", node)},
      {"cpu", "x86-64-v2-AES"},
      {"cores", "2"},
      {"memory", "4096"},
      {"agent", "1"},
      {"scsihw", "virtio-scsi-single"},
      {"scsi0", "local-lvm:0,import-from=" + image(version)},
      {"ide2", "local-lvm:cloudinit"},
      {"boot", "order=scsi0"},
      {"net0", fmt::format("virtio=BC:24:11:00:00:{:02X},bridge=vmbr0", node)},
      {"ipconfig0", fmt::format("ip={}/24,gw={}1", address(node), network_)},
      {"size", "32G"}};
  for (const auto& [key, value] : changes) options[key] = value;
  const std::string size = options.extract("size").mapped();
  std::erase_if(options, [](const auto& option) { return option.second.empty(); });
  site_.proxmox().administer("POST", "/nodes/pve1/qemu", {options.begin(), options.end()});
  if (!size.empty()) administer(node, "PUT", "/resize", {{"disk", "scsi0"}, {"size", size}});
  administer(node, "POST", "/status/start");
}

Value Bench::administer(int node, const std::string& method, const std::string& below,
                        const Parameters& parameters) {
  return site_.proxmox().administer(method, fmt::format("/nodes/pve1/qemu/{}{}", 100 + node, below),
                                    parameters);
}

void Bench::pass(Duration duration, int times) {
  for (int turn = 0; turn < times; ++turn) clock_.sleep(duration);
}

std::string Bench::control_plane_config(const std::string& contract) {
  std::string& config = made_[contract];
  if (config.empty()) {
    config = talosctl_.generate(
        "controlplane", vip(), contract,
        fmt::format("machine: {{network: {{interfaces: [{{interface: eth0, vip: {{ip: {}}}}}]}}}}",
                    vip()));
  }
  return config;
}

std::string Bench::worker_config() {
  std::string& config = made_["worker"];
  if (config.empty()) config = talosctl_.generate("worker", vip());
  return config;
}

RpcResponse Bench::call(int node, const std::string& method, const std::string& message,
                        const std::multimap<std::string, std::string>& metadata) {
  return site_.call({address(node), 50000, full_name(method), {message}, metadata, admin_});
}

RpcResponse Bench::call_with(const TlsSettings& tls, int node, const std::string& method,
                             const std::string& message) {
  return site_.call({address(node), 50000, full_name(method), {message}, {}, tls});
}

RpcResponse Bench::apply(int node, const std::string& config, int mode, bool is_dry_run) {
  return call(node, "ApplyConfiguration",
              text_field(1, config) + number_field(4, mode) + number_field(5, is_dry_run ? 1 : 0));
}

RpcResponse Bench::apply_first(int node, const std::string& config, int mode) {
  return call_with({.insecure = true}, node, "ApplyConfiguration",
                   text_field(1, config) + number_field(4, mode));
}

std::string Bench::resource(int node, const std::string& space, const std::string& type,
                            const std::string& id, bool is_insecure) {
  const RpcResponse response = call_with(
      is_insecure ? TlsSettings{.insecure = true} : admin_, node, "/cosi.resource.State/Get",
      text_field(1, space) + text_field(2, type) + text_field(3, id));
  if (response.code != RpcCode::ok) throw Error(outcome(response));
  return field(response.messages.at(0), {1, 2, 1});
}

void Bench::build_cluster(int control_planes, int workers, const std::string& version) {
  for (int node = 1; node <= control_planes + workers; ++node) create(node, {}, version);
  pass();
  for (int node = 1; node <= control_planes + workers; ++node) {
    ASSERT_THAT(
        apply_first(node, node <= control_planes ? control_plane_config() : worker_config()),
        Accepted());
  }
  pass();
  ASSERT_THAT(call(1, "Bootstrap"), Accepted());
  pass(1s, 6);
  for (int node = 1; node <= control_planes + workers; ++node)
    ASSERT_TRUE(view(node).is_ready) << console(node);
}

talos::NodeView Bench::view(int node) { return site_.find_node(fmt::format("n{}", node)).value(); }

std::string Bench::console(int node) { return join(view(node).console, "\n"); }

kube::Api Bench::kubernetes() {
  const pki::Identity admin =
      pki::issue(talosctl_.kubernetes_ca, {.subject = {"admin", {"system:masters"}},
                                           .usage = pki::Usage::client,
                                           .validity = pki::valid_for(clock_.now(), 100h)});
  return kube::Api(kube::connect(site_, "https://" + vip() + ":6443",
                                 {.ca = talosctl_.kubernetes_ca.certificate,
                                  .client_certificate = admin.certificate,
                                  .client_key = admin.key}));
}

}  // namespace slipway::lab::bench
