// The ISOs that an apply really uploads, judged by the programs that a guest would read them with.

#include <filesystem>

#include "base/text.hpp"
#include "base/yaml.hpp"
#include "nodeconfig/k3s/guest_files.hpp"
#include "tests/k3s/support.hpp"
#include "tests/support/paths.hpp"

namespace slipway::test {
namespace {

using testing::HasSubstr;
using testing::Not;

/// Debian's, which scripts/test unpacks beside the other tools.
CommandResult cloud_init(const Words& arguments) {
  const auto cache = std::filesystem::path(tool("talosctl")).parent_path() / "../..";
  Command command{
      .arguments = {"/usr/bin/python3", "-B", "-m", "cloudinit.cmd.main"},
      .environment = {{"PYTHONPATH", cache / "cloud-init/usr/lib/python3/dist-packages"}}};
  command.arguments.insert(command.arguments.end(), arguments.begin(), arguments.end());
  return run(command);
}

std::string file_at(const Value& user_data, const std::string& path) {
  for (const Value& file : user_data["write_files"].items()) {
    if (file["path"].text() == path) return file["content"].text();
  }
  return {};
}

class K3sFirstBoot : public testing::Test {
 protected:
  K3sFirstBoot() {
    World world(
        replace_all(k3s_fleet(1, 1,
                              {"sshKeys: [{file: keys}]", "prePull: [docker.io/library/busybox:1]",
                               "cloudInit: {timezone: Etc/UTC, runcmd: ['echo \"a: $b\"']}",
                               "k3s: {config: {kubelet-arg: [max-pods=200], "
                               "etcd-snapshot-retention: 9}}"}),
                    "memory: 8Gi", "disks: {data: {size: 8Gi}}") +
            "mirrors: {registries: {docker.io: ['https://mirror.example.net']}}\n",
        {.files = {{"keys", "# ours\nssh-ed25519 AAAAC3Nz one\nssh-ed25519 AAAAC3Ny two\n"}}});
    world.edit("0/24}", "0/24, mtu: 1400, ntp: [10.27.27.1], searchDomain: lan}");
    world.on_tick = [&] {
      for (const lab::proxmox::VmView& vm : world.proxmox().vms()) {
        const auto drive = vm.config.find("ide0");
        if (drive == vm.config.end() || path_exists(iso_of(vm.name))) continue;
        const auto volume = world.proxmox().find_volume(vm.host, split(drive->second, ',').front());
        write_file(iso_of(vm.name), volume->image);
      }
    };
    EXPECT_TRUE(world.converges());
  }

  [[nodiscard]] std::string iso_of(const std::string& node) const {
    return folder_ / (node + ".iso");
  }

  /// Returns the path of the copy.
  std::string extract(const std::string& node, const std::string& name) {
    std::string path = folder_ / (node + "-" + name);
    write_file(path, run({{"isoinfo", "-R", "-i", iso_of(node), "-x", "/" + name}}).out);
    return path;
  }

  TempDir folder_;
};

TEST_F(K3sFirstBoot, RealCloudInitReadsIt) {
  for (const char* node : {"k-cp-1", "k-w-1"}) {
    EXPECT_THAT(run({{"/sbin/blkid", "-p", "-o", "export", iso_of(node)}}).out,
                testing::AllOf(HasSubstr("LABEL=cidata\n"), HasSubstr("TYPE=iso9660\n")));
    const CommandResult verdict =
        cloud_init({"schema", "--config-file", extract(node, "user-data")});
    EXPECT_EQ(verdict.status, 0) << verdict.err;
    EXPECT_THAT(verdict.out, HasSubstr("Valid cloud-config"));
  }
  write_file(folder_ / "bad", "#cloud-config\nwrite_files: [{content: 1}]\n");
  EXPECT_NE(cloud_init({"schema", "--config-file", folder_ / "bad"}).status, 0);

  const CommandResult converted =
      cloud_init({"devel", "net-convert", "-p", extract("k-cp-1", "network-config"), "-k", "yaml",
                  "-D", "debian", "-O", "netplan", "-d", folder_ / "root"});
  ASSERT_EQ(converted.status, 0) << converted.err;
  const Value netplan = parse_yaml(read_file(folder_ / "root/etc/netplan/50-cloud-init.yaml"));
  const Value& link = netplan["network"]["ethernets"]["eth0"];
  EXPECT_EQ(link["addresses"][0], "10.27.27.3/24");
  EXPECT_EQ(link["nameservers"]["addresses"][0], "10.27.27.1");
  EXPECT_EQ(link["mtu"], 1400);
}

TEST_F(K3sFirstBoot, AnAgentGetsWhatTheFileSaysAndNoKey) {
  const std::string text = read_file(extract("k-w-1", "user-data"));
  EXPECT_THAT(text, Not(HasSubstr("PRIVATE KEY")));
  const Value data = parse_yaml(text);
  EXPECT_EQ(data["ssh_authorized_keys"].size(), 2U);
  EXPECT_THAT(file_at(data, "/etc/slipway/first-boot.env"),
              HasSubstr("PACKAGES=\"curl qemu-guest-agent\"\n"));
  EXPECT_EQ(data["timezone"], "Etc/UTC");
  EXPECT_EQ(file_at(data, "/var/lib/rancher/k3s/agent/images/slipway.txt"),
            "docker.io/library/busybox:1\n");
  EXPECT_EQ(data["runcmd"][0], "echo \"a: $b\"") << "the user's commands come before k3s";

  EXPECT_THAT(file_at(data, "/etc/rancher/k3s/registries.yaml"), HasSubstr("mirror.example.net"));
  const Value config = parse_yaml(file_at(data, "/etc/rancher/k3s/config.yaml"));
  EXPECT_EQ(config["kubelet-arg"][0], "max-pods=200");
  EXPECT_FALSE(config.contains("etcd-snapshot-retention"));

  const Value server = parse_yaml(read_file(extract("k-cp-1", "user-data")));
  for (const Value& file : server["write_files"].items()) {
    if (contains(file["content"].text(), "PRIVATE KEY") ||
        contains(file["content"].text(), "token:")) {
      EXPECT_EQ(file["permissions"], "0600") << file["path"];
    }
  }
}

/// It goes no further than the data disks, as that one is not mounted.
CommandResult install_with(const std::string& packages) {
  const TempDir folder;
  const std::map<std::string, std::string> programs = {
      {"dpkg-query", R"([ "$4" = curl ] && echo 'install ok installed')"},
      {"apt-get", R"(echo "apt-get $*"; [ "${3-}" != htpo ])"},
      {"systemctl", R"(echo "systemctl $*")"}};
  for (const auto& [name, text] : programs) {
    write_file(folder / name, "#!/bin/sh\n" + text + "\n");
    std::filesystem::permissions(folder / name, std::filesystem::perms::owner_all);
  }
  std::filesystem::create_symlink("/bin/grep", folder / "grep");
  return run(
      {.arguments = {"/bin/sh", "-c", std::string(nodeconfig::guest_files::install_script)},
       .environment = {{"PATH", folder.path()}, {"PACKAGES", packages}, {"DATA_MOUNTS", "/a"}}});
}

TEST(K3sGuestScripts, KeepMultipathOffVolumesUnlessItWasAskedFor) {
  const auto masks = HasSubstr("systemctl mask --now multipathd.socket multipathd.service");
  EXPECT_THAT(install_with("open-iscsi curl").out, masks);
  EXPECT_THAT(install_with("open-iscsi multipath-tools").out, Not(masks));
  EXPECT_THAT(install_with("curl").out, Not(masks));
}

TEST(K3sGuestScripts, InstallWhatCloudInitCouldNotAndHoldK3sBackUntilThen) {
  const CommandResult result = install_with("curl htpo qemu-guest-agent");
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.out, Not(HasSubstr("install curl")));
  EXPECT_THAT(result.out, testing::EndsWith("apt-get -qq install qemu-guest-agent\n"
                                            "systemctl start --no-block qemu-guest-agent\n"
                                            "cannot install these packages: htpo\n"));
}

TEST(K3sGuestScripts, PassShellcheck) {
  for (const std::string_view script :
       {nodeconfig::guest_files::install_script, nodeconfig::guest_files::grow_script}) {
    const CommandResult result =
        run({.arguments = {"shellcheck", "-"}, .input = std::string(script)});
    EXPECT_EQ(result.status, 0) << result.out;
  }
}

}  // namespace
}  // namespace slipway::test
