#include "tests/lab_proxmox/rig.hpp"

namespace slipway::lab::proxmox {
namespace {

TEST(ProxmoxAccess, ChecksMappingsAndStoragesThatOptionsClonesAndMigrationsName) {
  ClusterSetup setup = rich_setup();
  setup.acls = {{"/vms", "slipway@pve", "PVEVMAdmin"},
                {"/storage/local-lvm", "slipway@pve", "PVEDatastoreUser"}};
  setup.guests = {
      {.vmid = 900, .name = "a", .host = "pve1", .config = {{"hostpci0", "mapping=gpu"}}}};
  Rig rig(setup);
  const std::string denied = "403 Permission check failed";
  rig.expect({
      {create + "rng0=/dev/hwrng", denied + " (/mapping/hwrng, Mapping.Use)"},
      {create + "virtiofs0=share", denied + " (/mapping/dir/share, Mapping.Use)"},
      {create + "vmstatestorage=zfs", denied + " (/storage/zfs, Datastore.AllocateSpace)"},
      {"POST V900/clone newid=101 full=1", denied + " (/mapping/pci/gpu, Mapping.Use)"},
      {create + "scsi0=local-lvm:1"},
      {"POST V100/migrate target=pve2 targetstorage=zfs",
       denied + " (/storage/zfs, Datastore.AllocateSpace)"},
  });
}

TEST(ProxmoxAccess, LetsAVmsOwnerShareNoMoreThanItHas) {
  ClusterSetup setup = rich_setup();
  setup.pools = {"k8s"};
  setup.acls = {{"/pool/k8s", "slipway@pve", "PVEVMAdmin"},
                {"/sdn", "slipway@pve", "Administrator"}};
  setup.users.push_back({"guest@pve"});
  Rig rig(setup);
  const std::string share = "PUT /access/acl users=guest@pve path=/vms/100 ";
  rig.expect({
      {create + "pool=k8s"},
      {share + "roles=PVEVMUser", "400 role: Cannot add role 'PVEVMUser' with propagation"},
      {share + "roles=PVEAuditor propagate=0", "400 role: Cannot add role 'PVEAuditor' - requires"},
      {share + "roles=NoAccess propagate=0", "400 role: Cannot add role 'NoAccess'"},
      {share + "roles=PVEVMUser propagate=0"},
      {"PUT /access/acl users=guest@pve roles=PVESDNUser path=/sdn/vnets/a",
       "400 path: invalid ACL path"},
  });
}

}  // namespace
}  // namespace slipway::lab::proxmox
