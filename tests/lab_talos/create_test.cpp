#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>

#include "base/json.hpp"
#include "base/text.hpp"
#include "lab/site/manual_clock.hpp"
#include "tests/lab_talos/bench.hpp"
#include "tests/support/errors.hpp"

namespace slipway::lab::bench {
namespace {

using talos::Stage;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

using Create = Bench;

std::string iso(const std::map<std::string, std::string>& files,
                const std::string& label = "cidata") {
  std::string bytes(mib, '\0');
  std::size_t used = 0;
  archive* writer = archive_write_new();
  archive_write_set_format_iso9660(writer);
  archive_write_set_options(writer, ("joliet,rockridge,!pad,volume-id=" + label).c_str());
  archive_write_open_memory(writer, bytes.data(), bytes.size(), &used);
  for (const auto& [name, content] : files) {
    archive_entry* entry = archive_entry_new();
    archive_entry_set_pathname(entry, name.c_str());
    archive_entry_set_mode(entry, AE_IFREG | 0644);
    archive_entry_set_size(entry, std::ssize(content));
    archive_write_header(writer, entry);
    archive_write_data(writer, content.data(), content.size());
    archive_entry_free(entry);
  }
  archive_write_free(writer);
  return bytes.substr(0, used);
}

std::vector<std::string> listening(const Site& site) {
  std::vector<std::string> addresses;
  for (const talos::Listener& listener : site.listeners())
    addresses.push_back(listener.address.str());
  return addresses;
}

TEST_F(Create, BadHardwareDoesNotComeUp) {
  const std::vector<std::pair<Parameters, std::string>> cases = {
      {{{"cpu", "kvm64"}}, "v2 microarchitecture"},
      {{{"cpu", ""}}, "v2 microarchitecture"},
      {{{"memory", "512"}}, "Kernel panic"},
      {{{"size", ""}}, "not enough space"},
      {{{"boot", "order=net0"}}, "No bootable device"},
      {{{"bios", "ovmf"}, {"efidisk0", "local-lvm:1,efitype=4m,pre-enrolled-keys=1"}},
       "Access Denied"},
  };
  int node = 0;
  for (const auto& [changes, words] : cases) {
    create(++node, changes);
    pass();
    EXPECT_THAT(console(node), HasSubstr(words));
  }
  EXPECT_THAT(site_.listeners(), IsEmpty());
  create(++node, {{"bios", "ovmf"}, {"efidisk0", "local-lvm:1,efitype=4m,pre-enrolled-keys=0"}});
  pass();
  EXPECT_THAT(listening(site_), ElementsAre(address(node)));
}

TEST_F(Create, AnAddressAnswersOnlyForItsSoleHolderOnTheRightNetwork) {
  create(1);
  create(2, {{"net0", "virtio,bridge=vmbr0,tag=7"}});
  create(3, {{"ipconfig0", "ip=192.0.2.13/24"}});
  create(4, {{"ipconfig0", "ip=dhcp"}});
  EXPECT_THAT(site_.listeners(), IsEmpty());
  pass();
  EXPECT_THAT(listening(site_), ElementsAre("192.0.2.11", "192.0.2.100"));

  create(5, {{"ipconfig0", "ip=192.0.2.11/24,gw=192.0.2.1"}});
  site_.fault({"stop", "n4"});
  create(6, {{"ide2", ""}, {"ipconfig0", ""}});
  site_.fault({"start", "n4"});
  pass();
  EXPECT_THAT(listening(site_), ElementsAre("192.0.2.100", "192.0.2.101"));
  EXPECT_EQ(view(4).addresses.at(0).str(), "192.0.2.100");
  EXPECT_EQ(view(6).hostname, "talos-192-0-2-101");
  site_.fault({"destroy", "n5"});
  site_.fault({"address-taken", "192.0.2.101"});
  EXPECT_THAT(listening(site_), ElementsAre("192.0.2.11", "192.0.2.100"));

  create(7, {{"agent", "0"}});
  pass();
  EXPECT_FALSE(site_.proxmox().guest(107)->agent_interfaces());
  EXPECT_EQ(site_.proxmox().guest(104)->agent_interfaces()->back().addresses.at(0).str(),
            "192.0.2.100/24");
}

TEST_F(Create, MaintenanceModeDiffersByVersion) {
  const std::string uuid = "1b4e28ba-2fa1-41d2-883f-0016d3cca427";
  const TlsSettings insecure{.insecure = true};
  create(1, {{"smbios1", "uuid=" + uuid}});
  create(2, {}, "v1.13.9");
  create(3, {}, "v1.10.9");
  pass();
  EXPECT_THAT(call(1, "Version"), Refused(RpcCode::unavailable, "certificate verify failed"));
  EXPECT_THAT(call_with(insecure, 1, "Version"),
              Refused(RpcCode::unimplemented, "maintenance mode"));
  EXPECT_EQ(field(call_with(insecure, 2, "Version").messages.at(0), {1, 2, 1}), "v1.13.9");
  EXPECT_THAT(call_with(insecure, 2, "Reboot"),
              Refused(RpcCode::permission_denied, "not authorized"));
  EXPECT_EQ(field(resource(1, "hardware", "SystemInformations.hardware.talos.dev",
                           "systeminformation", true),
                  {5}),
            uuid);
  EXPECT_THAT(test::error_from([&] {
                resource(1, "config", "MachineConfigs.config.talos.dev", "v1alpha1", true);
              }).what(),
              HasSubstr("not authorized"));

  const std::string config = worker_config();
  EXPECT_THAT(apply_first(1, config, 2), Refused(RpcCode::unimplemented, "--mode='no-reboot'"));
  EXPECT_THAT(apply_first(1, "nonsense: 1"), Refused(RpcCode::unknown, "failed to parse config:"));
  EXPECT_THAT(apply_first(2, "nonsense: 1"), Refused(RpcCode::invalid_argument, "unknown keys"));
  EXPECT_THAT(apply_first(3, config), Refused(RpcCode::unknown, "grubUseUKICmdline"));
  EXPECT_THAT(apply_first(1, edited(config, "cluster: {etcd: {image: x}}")),
              Refused(RpcCode::invalid_argument, "configuration validation failed:"));
  EXPECT_THAT(apply_first(1, edited(config, "machine: {kubelet: {image: 'k:v1.29.0'}}")),
              Refused(RpcCode::invalid_argument, "1.29.0 is too old to be used with Talos 1.12.6"));
  EXPECT_THAT(
      call_with(insecure, 1, "ApplyConfiguration", text_field(1, config) + number_field(5, 1)),
      Accepted());
  pass();
  EXPECT_EQ(view(1).stage, Stage::maintenance);
  EXPECT_THAT(apply_first(2, config, 2), Accepted());
  EXPECT_THAT(apply_first(3, control_plane_config("v1.10")), Accepted());
  pass();
  EXPECT_THAT(call(3, "Version"), Accepted());
}

TEST_F(Create, UserDataDecidesTheFirstBoot) {
  const std::string config = control_plane_config();
  const std::string meta = "local-hostname: seeded";
  const std::string network =
      "{version: 2, ethernets: {a: {match: {macaddress: 'bc:24:11:00:00:01'}, "
      "addresses: [192.0.2.11/24], gateway4: 192.0.2.1}}}";
  const std::vector<std::pair<std::string, Stage>> cases = {
      {iso({{"user-data", config}, {"meta-data", meta}, {"network-config", network}}),
       Stage::booting},
      {iso({{"user-data", compress(config, Compression::gz)}, {"meta-data", meta}}, "CIDATA"),
       Stage::booting},
      {iso({{"user-data", "#include\nhttps://configs.test/a\n"}}), Stage::booting},
      {iso({{"meta-data", meta}}), Stage::maintenance},
      {iso({{"user-data", config}}, "other"), Stage::maintenance},
      {iso({{"user-data", ""}}), Stage::unknown},
      {iso({{"user-data", edited(config, "machine: {bogus: 1}")}}), Stage::unknown},
  };
  site_.add_service("configs", "https://configs.test",
                    [&](const HttpRequest&) { return HttpResponse{.body = config}; });
  int node = 0;
  for (const auto& [bytes, stage] : cases) {
    const std::string volume = upload("iso", fmt::format("seed{}.iso", ++node), bytes);
    create(node, {{"ide2", volume + ",media=cdrom"}, {"ipconfig0", ""}});
    pass();
    EXPECT_EQ(view(node).stage, stage) << node << ": " << console(node);
  }
  EXPECT_THAT(console(6), HasSubstr("config not found"));
  EXPECT_NE(view(2).hostname, "seeded") << "meta-data counts only beside a network-config";

  administer(1, "PUT", "/config", {{"ide2", "none,media=cdrom"}});
  EXPECT_THAT(call(1, "Reboot"), Accepted());
  pass();
  EXPECT_EQ(view(1).boots, 2);
  EXPECT_EQ(view(1).hostname, "seeded");
  EXPECT_THAT(call(1, "Version"), Accepted());
}

TEST_F(Create, TheInstallerDecidesWhatBootsAfterAnIso) {
  const std::string by_id = "/dev/disk/by-id/scsi-0QEMU_QEMU_HARDDISK_drive-scsi0";
  const auto install = [&](int node, const std::string& order, const std::string& settings) {
    create(node, {{"scsi0", "local-lvm:32"},
                  {"scsi1", "local-lvm:32"},
                  {"size", ""},
                  {"ide0", image("v1.12.6", "iso") + ",media=cdrom"},
                  {"boot", "order=" + order}});
    pass();
    EXPECT_THAT(
        apply_first(node, edited(worker_config(), "machine: {install: {" + settings + "}}")),
        Accepted());
    EXPECT_EQ(view(node).stage, Stage::installing);
    pass();
  };
  const std::string right = fmt::format("disk: {}, image: '{}'", by_id, installer("v1.12.11"));
  install(1, "scsi0;ide0", right);
  EXPECT_EQ(view(1).os.version, "v1.12.11");
  EXPECT_EQ(view(1).addresses.at(0).str(), address(1));
  EXPECT_TRUE(site_.proxmox().guest(101)->agent_interfaces());

  install(2, "scsi0;ide0", "disk: " + by_id);
  EXPECT_EQ(view(2).os.platform, "metal");
  EXPECT_EQ(view(2).addresses.at(0).str(), "192.0.2.100");
  EXPECT_FALSE(site_.proxmox().guest(102)->agent_interfaces());

  install(3, "ide0;scsi0", right);
  EXPECT_THAT(console(3), HasSubstr("already installed"));
  install(4, "scsi0;ide0", "disk: /dev/sda");
  EXPECT_THAT(console(4), HasSubstr("already installed")) << "sda was the data disk";
  install(5, "scsi0;ide0", "diskSelector: {size: '>= 10GB'}");
  EXPECT_THAT(console(5), HasSubstr("multiple disks matched"));
  pass(5s);
  EXPECT_EQ(view(5).stage, Stage::maintenance);
}

TEST_F(Create, LinksAreChosenByNameOrMacInEitherForm) {
  const std::string old_form =
      "machine: {network: {interfaces: [{%, addresses: [192.0.2.50/24]}]}}";
  const std::string documents =
      "{kind: LinkAliasConfig, name: lan, selector: {match: 'mac(link.permanent_addr) == "
      "\"%\"'}}\n---\n"
      "{kind: LinkConfig, name: lan, addresses: [{address: 192.0.2.50/24}]}";
  const std::vector<std::tuple<std::string, std::string, std::string>> cases = {
      {old_form, "interface: eth0", "192.0.2.50"},
      {old_form, "deviceSelector: {hardwareAddr: 'bc:24:11:00:00:01'}", "192.0.2.50"},
      {old_form, "deviceSelector: {hardwareAddr: 'BC:24:11:00:00:01'}", "192.0.2.100"},
      {old_form, "interface: ens18", "192.0.2.100"},
      {documents, "bc:24:11:00:00:01", "192.0.2.50"},
      {documents, "bc:24:11:00:00:02", ""},  // A link document ends DHCP everywhere.
  };
  for (const auto& [form, choice, expected] : cases) {
    create(1, {{"ide2", ""}, {"ipconfig0", ""}});
    pass();
    const std::string config = edited(worker_config(), replace_all(form, "%", choice));
    EXPECT_THAT(apply_first(90, config), Accepted());
    const auto addresses = view(1).addresses;
    EXPECT_EQ(addresses.empty() ? "" : addresses.front().str(), expected) << choice;
    site_.fault({"destroy", "n1"});
  }
}

TEST_F(Create, UserVolumesNeedExactlyOneDisk) {
  const auto volume = [](const char* name, const std::string& match) {
    return fmt::format(
        "---\n{{kind: UserVolumeConfig, name: {}, provisioning: {{diskSelector: {{match: \"{}\"}}, "
        "minSize: 1GiB, grow: true}}}}\n",
        name, match);
  };
  const auto slot = [](const char* name) {
    return fmt::format("'/dev/disk/by-id/scsi-0QEMU_QEMU_HARDDISK_drive-{}' in disk.symlinks",
                       name);
  };
  const auto status = [&](const char* id) {
    return resource(1, "runtime", "VolumeStatuses.block.talos.dev", id);
  };
  create(1, {{"scsi1", "local-lvm:10"}, {"scsi2", "local-lvm:10,serial=mine"}});
  pass();
  EXPECT_THAT(
      apply_first(1, edited(control_plane_config(),
                            volume("a", slot("scsi1")) + volume("b", "disk.serial == 'mine'") +
                                volume("c", "!system_disk") + volume("d", slot("scsi3")))),
      Accepted());
  pass();
  EXPECT_THAT(view(1).volumes, ElementsAre(Pair("a", "scsi1")));
  EXPECT_THAT(field(status("u-b"), {3}), HasSubstr("no disks matched"));
  EXPECT_THAT(field(status("u-c"), {3}), HasSubstr("multiple disks matched"));
  const std::string location = field(status("u-a"), {2});

  administer(1, "PUT", "/config", {{"scsi3", "local-lvm:5"}});
  administer(1, "PUT", "/resize", {{"disk", "scsi1"}, {"size", "20G"}});
  EXPECT_THAT(view(1).volumes, ElementsAre(Pair("a", "scsi1"), Pair("d", "scsi3")));
  EXPECT_EQ(field(status("u-a"), {2}), location);
  call(1, "Reboot");
  pass();
  EXPECT_THAT(view(1).volumes, ElementsAre(Pair("a", "scsi1"), Pair("d", "scsi3")));
  EXPECT_GT(parse_int(field(status("u-a"), {9})), 19 * gib);
}

TEST_F(Create, AClusterFormsStepByStep) {
  site_.fault({"time-not-synced", "n1"});
  site_.fault({"discovery-down"});
  for (int node = 1; node <= 4; ++node) create(node);
  pass();
  for (int node = 1; node <= 4; ++node)
    apply_first(node, node < 4 ? control_plane_config() : worker_config());
  EXPECT_THAT(call(1, "Version"), Refused(RpcCode::unavailable, "Connection refused"));
  clock_.sleep(60ms);
  EXPECT_THAT(call(1, "Bootstrap"), Refused(RpcCode::failed_precondition, "not available yet"));
  pass();
  EXPECT_THAT(call(1, "Bootstrap"),
              Refused(RpcCode::failed_precondition, "time is not in sync yet"));
  EXPECT_THAT(call(4, "Version"), Refused(RpcCode::unavailable, "")) << "it knows only the VIP";
  site_.fault({"clear"});
  EXPECT_THAT(call(4, "Bootstrap"),
              Refused(RpcCode::failed_precondition, "only be performed on a control plane"));
  EXPECT_EQ(view(1).stage, Stage::booting);

  site_.fault({"stays-learner", "n3"});
  EXPECT_THAT(call(1, "Bootstrap"), Accepted());
  EXPECT_THAT(call(1, "Bootstrap"), Refused(RpcCode::already_exists, "not empty"));
  pass(1s, 6);
  const std::string members = call(1, "EtcdMemberList").messages.at(0);
  EXPECT_THAT(fields(members, {1, 3, 3}), ElementsAre("n1", "n2", "n3"));
  EXPECT_THAT(fields(members, {1, 3, 6}), ElementsAre("1"));
  EXPECT_FALSE(view(3).is_ready);
  site_.fault({"stays-learner", "n3", "off"});
  pass();
  for (int node = 1; node <= 4; ++node) EXPECT_TRUE(view(node).is_ready) << node;

  kube::Api api = kubernetes();
  EXPECT_EQ(api.list({"v1", "Node"}).size(), 4);
  EXPECT_EQ(api.get({"v1", "Node", "", "n1"}).value()["spec"]["taints"][0]["key"],
            "node-role.kubernetes.io/control-plane");
  EXPECT_TRUE(api.get({"v1", "Pod", "kube-system", "kube-apiserver-n2"}));
  EXPECT_TRUE(api.get({"apps/v1", "Deployment", "kube-system", "coredns"}));
  EXPECT_EQ(site_.kubernetes("demo")->problem(), "");
  EXPECT_EQ(site_.record("demo").bootstraps, 1);
  EXPECT_FALSE(site_.record("demo").has_lost_quorum);
  EXPECT_EQ(site_.record("demo").most_control_planes_down, 0);
}

TEST_F(Create, ASecondBootstrapForks) {
  for (const int node : {1, 2}) create(node);
  pass();
  for (const int node : {1, 2}) apply_first(node, control_plane_config());
  pass();
  for (const int node : {1, 2}) EXPECT_THAT(call(node, "Bootstrap"), Accepted());
  pass();
  EXPECT_EQ(site_.record("demo").bootstraps, 2);
  EXPECT_NE(view(1).etcd_cluster, view(2).etcd_cluster);
  EXPECT_THAT(fields(call(2, "EtcdMemberList").messages.at(0), {1, 3, 3}), ElementsAre("n2"));
  EXPECT_THAT(listening(site_), ElementsAre(address(1), address(2))) << "both claim the VIP";
}

TEST_F(Create, KubeletsNeedTheEndpointTheTokenAndACni) {
  for (const int node : {1, 2, 3, 4}) create(node);
  pass();
  apply_first(1, edited(control_plane_config(), "cluster: {network: {cni: {name: none}}}"));
  apply_first(
      2, edited(worker_config(), "cluster: {controlPlane: {endpoint: 'https://api.test:6443'}}"));
  apply_first(3, edited(worker_config(), "cluster: {token: aaaaaa.bbbbbbbbbbbbbbbb}"));
  apply_first(4, edited(worker_config(), "machine: {token: aaaaaa.bbbbbbbbbbbbbbbb}"));
  pass();
  call(1, "Bootstrap");
  pass();
  EXPECT_THAT(call(4, "Version"), Refused(RpcCode::unavailable, "Connection refused"));
  const auto cluster = site_.kubernetes("demo");
  EXPECT_TRUE(cluster->node("n1").is_registered);
  EXPECT_THAT(
      fields(resource(1, "runtime", "MachineStatuses.runtime.talos.dev", "machine"), {2, 2, 1}),
      ElementsAre("nodeReady"));
  EXPECT_FALSE(cluster->node("n2").is_registered);
  site_.network().set_name("api.test", *Ipv4::parse(vip()));
  pass();
  EXPECT_TRUE(cluster->node("n2").is_registered);
  EXPECT_FALSE(cluster->node("n3").is_registered);
}

TEST_F(Create, TlsRolesAndProxying) {
  build_cluster(1, 1);
  const Time now = clock_.now();
  TlsSettings foreign = Talosctl().client("os:admin", now);
  EXPECT_THAT(call_with(foreign, 1, "Version"), Refused(RpcCode::unavailable, "verify failed"));
  foreign.ca = admin_.ca;
  TlsSettings mislabelled = admin_;
  mislabelled.client_key = pki::to_talos_pem(admin_.client_key);
  for (const TlsSettings& tls : {foreign, mislabelled, TlsSettings{.insecure = true},
                                 talosctl_.client("os:admin", now - 2h, 1h)}) {
    EXPECT_THAT(call_with(tls, 1, "Version"), Refused(RpcCode::unavailable, ""));
  }
  site_.network().set_name("n1.test", *Ipv4::parse(address(1)));
  EXPECT_THAT(site_.call({"n1.test", 50000, "/machine.MachineService/Version", {""}, {}, admin_}),
              Refused(RpcCode::unavailable, "verify failed"));

  const std::vector<std::tuple<std::string, std::string, RpcCode>> rights = {
      {"os:reader", "Version", RpcCode::ok},
      {"os:reader", "EtcdSnapshot", RpcCode::permission_denied},
      {"os:etcd:backup", "EtcdSnapshot", RpcCode::ok},
      {"os:etcd:backup", "Version", RpcCode::permission_denied},
      {"os:operator", "EtcdSnapshot", RpcCode::ok},
      {"os:operator", "Kubeconfig", RpcCode::permission_denied},
  };
  for (const auto& [role, method, code] : rights) {
    EXPECT_EQ(call_with(talosctl_.client(role, now), 1, method).code, code)
        << role << " " << method;
  }

  EXPECT_THAT(call(1, "Kubeconfig", "", {{"node", address(2)}}),
              Refused(RpcCode::unimplemented, "only available on control plane"));
  EXPECT_THAT(call(2, "Version", "", {{"node", address(1)}}),
              Refused(RpcCode::permission_denied, "no request forwarding"));
  EXPECT_THAT(call(1, "/cosi.resource.State/Get", "", {{"nodes", address(2)}}),
              Refused(RpcCode::invalid_argument, "one-2-many"));
  const RpcResponse fanned = call(1, "Version", "", {{"nodes", address(2)}, {"nodes", address(9)}});
  EXPECT_THAT(fields(fanned.messages.at(0), {1, 1, 1}), ElementsAre(address(2), address(9)));
  EXPECT_THAT(fields(fanned.messages.at(0), {1, 1, 2}), ElementsAre(HasSubstr("no route to host")));

  clock_.jump(72h);
  pass();
  EXPECT_THAT(call(2, "Version"), Accepted()) << "it renews its certificate";
  EXPECT_EQ(site_.calls().back().to_value()["path"], "/machine.MachineService/Version");
}

class RealPace : public Bench {
 protected:
  RealPace() : Bench("192.0.2.", Pace::real) {}
};

TEST_F(RealPace, OneLongSleepRunsEveryStepInOrder) {
  for (const int node : {1, 2, 3}) create(node);
  clock_.sleep(10s);
  EXPECT_THAT(site_.listeners(), IsEmpty());
  clock_.sleep(1min);
  for (const int node : {1, 2, 3}) apply_first(node, control_plane_config());
  clock_.sleep(1min);
  EXPECT_THAT(call(1, "Bootstrap"), Accepted());
  clock_.sleep(22s);
  EXPECT_TRUE(view(2).is_learner);
  pass(10min, 2);
  for (const int node : {1, 2, 3}) EXPECT_TRUE(view(node).is_ready) << node;
}

TEST(Site, ChecksProxmoxsCertificateAndParsesFaults) {
  ManualClock clock;
  kube::FakeBackend backend(clock);
  Site site({.endpoints = {{"https://pve.test:8006"}}, .system_trusts_proxmox = false}, clock,
            backend);
  const std::string certificate = site.http_endpoints().front().identity.certificate;
  const auto get = [&](const TlsSettings& tls,
                       const std::string& origin = "https://pve.test:8006") -> std::string {
    try {
      return std::to_string(
          site.send({.url = origin + "/api2/json/version?x=1",
                     .headers = {{"Authorization",
                                  "PVEAPIToken=" + site.setup().proxmox.api_token()}},
                     .tls = tls})
              .status);
    } catch (const TransportError& error) {
      return error.cause() == TransportError::Cause::untrusted ? "untrusted" : "unreachable";
    }
  };
  const TlsSettings trusting{.ca = site.ca().certificate};
  EXPECT_EQ(get({}), "untrusted");
  EXPECT_EQ(get({.ca = Talosctl().os_ca.certificate}), "untrusted");
  EXPECT_EQ(get({.fingerprints = {std::string(64, '0')}}), "untrusted");
  EXPECT_EQ(get(trusting, "https://other.test:8006"), "unreachable");
  EXPECT_THAT(site.calls(), IsEmpty());
  EXPECT_EQ(get({.fingerprints = {pki::inspect(certificate).fingerprint}}), "400");
  EXPECT_THAT(
      to_json(site.calls().at(0).to_value()),
      HasSubstr(R"("service":"proxmox","method":"GET","path":"/api2/json/version","status":400)"));
  site.fault({"refuse", "get", "/vers*", "503"});
  EXPECT_EQ(get(trusting), "503");
  site.fault({"host-down", "pve1"});
  EXPECT_EQ(get(trusting), "unreachable");
  site.fault({"clear"});
  EXPECT_EQ(get(trusting), "400");

  for (const auto& [words, message] :
       std::map<std::string, std::string>{{"", "name a fault"},
                                          {"hnag n1", "no fault 'hnag'"},
                                          {"hang", "wrong arguments"},
                                          {"hang a b", "wrong arguments"},
                                          {"host-down pve9", "no host 'pve9'"},
                                          {"stop 999", "no VM '999'"},
                                          {"steal-vmid -1", "not a whole number"},
                                          {"storage-lock nope", "no storage 'nope'"}}) {
    const Error error = test::error_from([&, text = words] { site.fault(split(text, ' ')); });
    EXPECT_EQ(error.kind(), ErrorKind::bad_input);
    EXPECT_THAT(error.what(), HasSubstr(message));
  }
}

}  // namespace
}  // namespace slipway::lab::bench
