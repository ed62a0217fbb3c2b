// `--proxmox URL`, with an outer lab's simulator in the real Proxmox's place.

#include "tests/lab_run/lab.hpp"

namespace slipway::lab {
namespace {

using testing::HasSubstr;

class Relayed : public Lab {
 protected:
  Relayed() {
    put("fleet.yaml", R"(version: 1
name: homelab
proxmox: {endpoint: "https://pve.example.net:8006", storage: local-lvm}
clusters:
  home:
    network: {subnet: 192.168.1.0/24, vip: 192.168.1.40, nodes: 192.168.1.41-192.168.1.59}
    controlPlane: {count: 1}
)");
  }

  /// In the script, `relayed COMMAND...` runs the command in a second lab that relays to the first.
  [[nodiscard]] std::string outside(const std::string& script) const {
    return inside(R"(relayed() {
      slipway-lab run --proxmox "$PROXMOX_VE_ENDPOINT" --proxmox-ca "$SSL_CERT_FILE" -- "$@" 2>&1
    }
    )" + script);
  }
};

TEST_F(Relayed, AFleetComesUpAndGoesWhileTheLabPlaysItsGuests) {
  REQUIRE_NAMESPACES();
  const std::string out = outside("relayed " + test::source_path("tests/lab_run/round_trip.sh") +
                                  "; slipway-lab calls");
  EXPECT_THAT(out, HasSubstr("The round trip left nothing."));
  EXPECT_THAT(out, HasSubstr("/storage/local/upload"));
  // The Proxmox behind the lab fetched no image, and the guest that it booted was told nothing.
  EXPECT_THAT(out, testing::Not(HasSubstr(R"("service":"factory")")));
  EXPECT_THAT(out, testing::Not(HasSubstr(R"("service":"talos")")));
}

TEST_F(Relayed, CopiesNoRealSystemFakesNoFaultAndNamesWhatIsLeft) {
  REQUIRE_NAMESPACES();
  const std::string out =
      outside(R"(pve /nodes/pve1/qemu -d vmid=300 -d scsi0=local-lvm:1; export -f pve
    relayed bash -c '
      pve /nodes/pve1/qemu/300/clone -d newid=301 -D -
      pve /nodes/pve1/qemu -d vmid=303 -D - --data-urlencode scsi0=local-lvm:0,import-from=local-lvm:vm-300-disk-0
      slipway-lab fault no-quorum
      pve /nodes/pve1/qemu -d vmid=302')");
  EXPECT_THAT(out,
              testing::ContainsRegex("(500 slipway-lab copies only disks that were made.*){2}"));
  EXPECT_THAT(out, HasSubstr("the lab cannot make this happen to a real Proxmox"));
  EXPECT_THAT(out, HasSubstr("did not have when the lab began: 302\n"));
}

TEST_F(Relayed, SaysWhyItCannotStart) {
  REQUIRE_NAMESPACES();
  const std::string out = outside(R"(
    PROXMOX_VE_API_TOKEN= relayed true || echo "status $?"
    PROXMOX_VE_API_TOKEN='a@pve!b=c' relayed true || echo "status $?"
    slipway-lab run --proxmox "$PROXMOX_VE_ENDPOINT" -- true 2>&1 || echo "status $?"
    slipway-lab run --proxmox "$PROXMOX_VE_ENDPOINT" --pve 8 2>&1 || echo "status $?")");
  EXPECT_THAT(out, testing::ContainsRegex("--proxmox needs a token.*status 3.*"
                                          "answered 401.*status 1.*"
                                          "give --proxmox-ca.*status 1.*"
                                          "--pve shapes the simulator.*status 3"));
}

}  // namespace
}  // namespace slipway::lab
