// The timer that has k3s renew its certificates, as a node is given it.
#include <filesystem>

#include <gmock/gmock.h>

#include "base/files.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "nodeconfig/k3s/guest_files.hpp"
#include "nodeconfig/k3s/objects.hpp"

namespace slipway::nodeconfig {
namespace {

namespace fs = std::filesystem;

/// A node's files, put there by the Job's own script, with a systemctl that only takes notes.
class Renewal : public testing::Test {
 protected:
  Renewal() {
    write_file(root / "bin/systemctl",
               "#!/bin/sh\n[ $1 != is-active ] || exec [ $3 = \"$ACTIVE\" ]\necho \"$@\"\n");
    fs::permissions(root / "bin/systemctl", fs::perms::owner_all);
    make_directories(root / "etc/slipway");
    make_directories(root / "etc/systemd/system");
    const Value job = renewal_job("j", "n", "v1.34.3+k3s1");
    const std::string script =
        job["spec"]["template"]["spec"]["containers"][0]["command"][4].text();
    installation = shell({"sh", "-c", replace_all(script, " /etc/", " " + root / "etc/")});
  }

  std::string shell(const std::vector<std::string>& arguments, const std::string& active = {}) {
    const CommandResult result =
        run({.arguments = arguments,
             .environment = {{"PATH", root / "bin:/usr/bin:/bin"}, {"ACTIVE", active}}});
    EXPECT_EQ(result.status, 0) << result.err;
    return result.out;
  }

  std::string after(int days, const std::string& certificate, const std::string& active) {
    write_file(root / certificate, "");
    fs::last_write_time(root / certificate, fs::file_time_type::clock::now() - 24h * days);
    return shell({root / "etc/slipway/renew-certificates", root.path()}, active);
  }

  TempDir root;
  std::string installation;
};

TEST_F(Renewal, IsInstalledAsAtFirstBoot) {
  EXPECT_EQ(installation, "daemon-reload\nenable --now slipway-renew-certificates.timer\n");
  for (const guest_files::File& file : guest_files::renewal)
    EXPECT_EQ(read_file(root.path() + file.path), file.content);
}

TEST_F(Renewal, RestartsK3sOnlyOnceThatWouldRenewThem) {
  EXPECT_EQ(after(275, "agent/client-kubelet.crt", "k3s-agent"), "");
  EXPECT_EQ(after(292, "agent/client-kubelet.crt", "k3s-agent"), "restart k3s-agent\n");
  EXPECT_EQ(after(292, "agent/client-kubelet.crt", "none"), "");
  // A server's agent gets a new one at each start, and the server itself does not.
  EXPECT_EQ(after(1, "agent/client-kubelet.crt", "k3s"), "");
  EXPECT_EQ(after(292, "server/tls/client-kube-apiserver.crt", "k3s"), "restart k3s\n");
}

}  // namespace
}  // namespace slipway::nodeconfig
