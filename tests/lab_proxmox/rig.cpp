#include "tests/lab_proxmox/rig.hpp"

#include "base/encoding.hpp"
#include "base/json.hpp"
#include "base/text.hpp"

namespace slipway::lab::proxmox {

std::optional<std::vector<GuestInterface>> FakeGuest::agent_interfaces() const {
  return {{{"eth0", hardware.nics.at(0).mac, {*Cidr::parse("10.0.0.5/24")}}, {"eth1", "", {}}}};
}

std::optional<std::string> FakeGuest::agent_read_file(const std::string& path) const {
  return path == "/etc/hostname" ? std::optional<std::string>("guest\n") : std::nullopt;
}

std::optional<GuestCommandResult> FakeGuest::agent_run(const std::vector<std::string>& command) {
  return GuestCommandResult{.exit_code = 3, .output = join(command, " ")};
}

ClusterSetup rich_setup(int major) {
  ClusterSetup setup = default_setup(major);
  setup.storages.front().content = {"backup", "import", "iso", "vztmpl"};
  setup.storages.push_back({"nfs", "nfs", {"images", "iso"}});
  setup.storages.push_back(
      {.name = "zfs", .type = "zfspool", .content = {"images"}, .nodes = {"pve1"}});
  setup.storages.push_back(
      {.name = "thick", .type = "lvm", .content = {"images"}, .size = 50 * gib});
  setup.storages.push_back({"ceph", "rbd", {"images"}});
  setup.bridges.push_back({.name = "narrow", .vids = "2-10 20"});
  setup.bridges.push_back({.name = "plain", .vlan_aware = false, .nodes = {"pve1"}});
  setup.bridges.push_back({.name = "lonely", .vlan_aware = false, .port = ""});
  setup.pci_mappings = {{"gpu", {"pve1"}, 1}};
  setup.files = {{"local:iso/a.iso", std::string(2048, 'i')},
                 {"local:import/talos.raw",
                  encode_image({.os = "talos", .version = "v1.12.6", .virtual_size = 4248 * mib})}};
  return setup;
}

Rig::Rig(const ClusterSetup& setup)
    : pve(
          setup, clock,
          [](const Hardware& hardware) {
            auto guest = std::make_unique<FakeGuest>();
            guest->hardware = hardware;
            return guest;
          },
          [this](const std::string&, const HttpRequest& request) {
            return factory.handle(request, ImageFactory::Caller::proxmox_host);
          }),
      token(setup.api_token()) {}

HttpRequest Rig::request(const std::string& call) const {
  const std::vector<std::string> words = split(call.substr(0, call.find_last_not_of(' ') + 1), ' ');
  const std::map<char, std::string> prefixes = {
      {'N', "/nodes/pve1"}, {'V', "/nodes/pve1/qemu/"}, {'S', "/nodes/pve1/storage/"}, {'/', "/"}};
  Parameters parameters;
  for (std::size_t index = 2; index < words.size(); ++index) {
    const std::size_t equals = words[index].find('=');
    parameters.emplace_back(words[index].substr(0, equals), words[index].substr(equals + 1));
  }
  HttpRequest request{
      .method = words[0],
      .url = "https://pve1:8006/api2/json" + prefixes.at(words[1][0]) + words[1].substr(1),
      .headers = {{"Authorization", "PVEAPIToken=" + token}}};
  if (words[0] == "POST" || words[0] == "PUT") {
    request.body = encode_parameters(parameters);
  } else if (!parameters.empty()) {
    request.url += "?" + encode_parameters(parameters);
  }
  return request;
}

HttpRequest Rig::upload_request(const std::string& storage, const Parameters& fields,
                                const std::string& name, const std::string& bytes) const {
  HttpRequest upload = request("POST S" + storage + "/upload");
  upload.headers.emplace_back("Content-Type", "multipart/form-data; boundary=cut");
  const std::string opening = "--cut\r\nContent-Disposition: form-data; name=\"";
  for (const auto& [key, value] : fields)
    upload.body += opening + key + "\"\r\n\r\n" + value + "\r\n";
  upload.body += opening + "filename\"; filename=\"" + name +
                 "\"\r\nContent-Type: application/octet-stream\r\n\r\n" + bytes;
  upload.body_tail = "\r\n--cut--\r\n";
  return upload;
}

HttpResponse Rig::send(const std::string& call) { return pve.handle("pve1", request(call)); }

Value Rig::data(const std::string& call) {
  const HttpResponse response = send(call);
  EXPECT_EQ(response.status, 200) << call << ": " << response.reason << " " << response.body;
  return try_parse_json(response.body)["data"];
}

std::string Rig::run(const std::string& call) { return outcome(send(call)); }

std::string Rig::outcome(const HttpResponse& response) {
  const Value body = try_parse_json(response.body);
  if (response.status == 200) {
    return body["data"].text().starts_with("UPID:") ? wait(body["data"].text()) : "OK";
  }
  std::string text = std::to_string(response.status);
  if (response.status != 400) return text + " " + response.reason;
  for (const auto& error : body["errors"].entries()) {
    text += " " + error.key + ": " + error.value.text();
  }
  return text;
}

std::string Rig::wait(const std::string& upid) {
  const std::string call =
      "GET /nodes/" + split(upid, ':')[1] + "/tasks/" + percent_encode(upid) + "/status";
  for (int second = 0; second < 600; ++second) {
    const Value status = data(call);
    const std::string& result = status["exitstatus"].text();
    if (status["status"].text() != "running") return result == "OK" ? result : "T " + result;
    pve.tick();
    if (pve.has_running_tasks()) clock.sleep(1s);
  }
  return "still running";
}

void Rig::expect(const std::vector<Step>& steps) {
  for (const auto& [call, wanted] : steps) {
    EXPECT_THAT(run(call), ::testing::StartsWith(wanted)) << call;
  }
}

void Rig::pass(Duration duration) {
  pve.tick();
  for (Duration passed = 0s; passed < duration; passed += 1s) {
    clock.sleep(1s);
    pve.tick();
  }
}

std::string Rig::config(int vmid, const std::string& key) {
  const std::string host = pve.find_vm(vmid).value().host;
  return data("GET /nodes/" + host + "/qemu/" + std::to_string(vmid) + "/config")[key].text();
}

FakeGuest& Rig::guest(int vmid) {
  if (pve.guest(vmid) == nullptr) throw Error("VM " + std::to_string(vmid) + " does not run");
  return dynamic_cast<FakeGuest&>(*pve.guest(vmid));
}

std::string Rig::last_log() const { return join(pve.tasks().back().log, "\n"); }

}  // namespace slipway::lab::proxmox
