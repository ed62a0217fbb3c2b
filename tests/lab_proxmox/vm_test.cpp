#include <random>

#include "base/text.hpp"
#include "base/yaml.hpp"
#include "tests/lab_proxmox/rig.hpp"

namespace slipway::lab::proxmox {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::MatchesRegex;
using ::testing::Pair;

TEST(ProxmoxVm, ReadsBackWhatProxmoxStores) {
  const std::vector<std::array<std::string, 3>> cases = {
      {"scsi0=local-lvm:32,ssd=on,discard=on,iothread=1", "scsi0",
       "local-lvm:vm-100-disk-0,discard=on,iothread=1,size=32G,ssd=1"},
      {"scsi0=nfs:1,format=qcow2,size=9G", "scsi0", "nfs:100/vm-100-disk-0.qcow2,size=1G"},
      {"scsi0=nfs:0.5", "scsi0", "nfs:100/vm-100-disk-0.raw,size=512M"},
      {"scsi0=zfs:0,import-from=local:import/talos.raw", "scsi0", "zfs:vm-100-disk-0,size=4248M"},
      {"ide2=local:iso/a.iso,media=cdrom", "ide2", "local:iso/a.iso,media=cdrom,size=2K"},
      {"cdrom=none", "ide2", "none,media=cdrom"},
      {"ide2=local-lvm:cloudinit", "ide2", "local-lvm:vm-100-cloudinit,media=cdrom"},
      {"ide2=nfs:cloudinit", "ide2", "nfs:100/vm-100-cloudinit.qcow2,media=cdrom"},
      {"efidisk0=nfs:1,efitype=4m", "efidisk0", "nfs:100/vm-100-disk-0.raw,efitype=4m,size=528K"},
      {"efidisk0=local-lvm:1,efitype=4m", "efidisk0", "local-lvm:vm-100-disk-0,efitype=4m,size=4M"},
      {"efidisk0=zfs:1 scsi0=zfs:1", "scsi0", "zfs:vm-100-disk-1,size=1G"},
      {"net0=virtio,tag=4,bridge=vmbr0", "net0",
       "virtio=BC:24:11(:[0-9A-F]{2}){3},bridge=vmbr0,tag=4"},
      {"net0=bridge=vmbr0,macaddr=02:aa:00:00:00:01,model=e1000", "net0",
       "e1000=02:aa:00:00:00:01,bridge=vmbr0"},
      {"tags=B,a;a", "tags", "B,a;a"},
      {"description=text\n\n", "description", "text"},
      {"cipassword=secret", "cipassword", "[*]{10}"},
      {"agent=enabled=1", "agent", "enabled=1"},
      {"name=a", "smbios1", "uuid=[-0-9a-f]{36}"},
      {"name=a", "cores", ""},
      {"scsi1=zfs:1 ide2=none,media=cdrom net0=virtio", "boot", "order=scsi1;ide2;net0"},
  };
  for (const auto& [sent, key, stored] : cases) {
    Rig rig;
    ASSERT_EQ(rig.run(create + sent), "OK") << sent;
    EXPECT_THAT(rig.config(100, key), MatchesRegex(stored)) << sent;
  }
}

TEST(ProxmoxVm, RefusesBadCreatesAndLeavesNothing) {
  for (const int major : {8, 9}) {
    Rig rig(rich_setup(major));
    const Value before = rig.pve.snapshot();
    rig.expect({
        {"POST N/qemu", "400 vmid: property is missing and it is not optional"},
        {"POST N/qemu vmid=99",
         "400 vmid: invalid format - value does not look like a valid VM ID"},
        {create + "memroy=1", "400 memroy: property is not defined in schema"},
        {create + "scsi31=zfs:1", "400 scsi31: property is not defined in schema"},
        {create + "name=a name=b", "400 name: type check ('string') failed - got ARRAY"},
        {create + "onboot=true", "400 onboot: type check ('boolean') failed - got 'true'"},
        {create + "bios=uefi",
         "400 bios: value 'uefi' does not have a value in the enumeration 'seabios, ovmf'"},
        {create + "name=a_b", "400 name: invalid format - value does not look like a valid DNS"},
        {create + "tags=a=b", "400 tags: invalid format - invalid characters in tag"},
        {create + "cpu=x86-64-v9", "400 cpu: invalid format - Built-in cputype"},
        {create + "virtio0=zfs:1,ssd=1", "400 virtio0: invalid format - format error\nvirtio0.ssd"},
        {create + "scsi0=zfs:1,ssd=1,ssd=0", "400 scsi0: invalid format - duplicate key"},
        {create + "scsi0=zfs:1,discard=1", "400 scsi0: invalid format - format error"},
        {create + "scsi0=zfs:32G", "500 unable to parse zfs volume name '32G'"},
        {create + "net0=virtio=03:00:00:00:00:01", "400 net0: invalid format - format error"},
        {create + "ipconfig0=ip=10.0.0.1", "400 ipconfig0: invalid format - format error"},
        {create + "smbios1=serial=ds=nocloud;h=a", "400 smbios1: invalid format - format error"},
        {create + "sshkeys=a+b", "400 sshkeys: invalid format - invalid urlencoded string"},
        {create + "sshkeys=ssh-rsa%20AAAA", "500 SSH public key validation error"},
        {create + "args=-x", "500 only root can set 'args' config"},
        {create + "hostpci0=0000:01:00.0",
         "500 only root can set 'hostpci0' config for non-mapped"},
        {create + "pool=none", "403 Permission check failed (pool 'none' does not exist)"},
        {create + "scsi0=gone:1", "500 storage 'gone' does not exist"},
        {create + "scsi0=local:1", "400 storage: storage 'local' does not support vm images"},
        {create + "ide2=local:iso/a.iso", "400 ide2: explicit 'media=cdrom' is required"},
        {create + "scsi0=zfs:8,import-from=local:import/talos.raw",
         "400 scsi0: 'import-from' requires special syntax"},
        {create + "scsi0=zfs:0,import-from=local:iso/a.iso",
         "400 scsi0: local:iso/a.iso has wrong type 'iso' - needs to be 'images' or 'import'"},
        {create + "scsi0=zfs:0,import-from=/tmp/a", "500 Only root can pass arbitrary filesystem"},
        {create + "scsi0=zfs:1 scsi1=zfs:0,import-from=local:import/no.raw",
         "T unable to create VM 100 - failed to stat"},
        {create + "scsi0=local-lvm:1,format=qcow2",
         "T unable to create VM 100 - unsupported format 'qcow2'"},
        {create + "scsi0=thick:51", "T unable to create VM 100 - not enough free space"},
        {"POST /nodes/pve2/qemu vmid=100 scsi0=zfs:1",
         "T unable to create VM 100 - storage 'zfs' is not available on node 'pve2'"},
    });
    EXPECT_EQ(rig.pve.snapshot(), before);
  }
}

TEST(ProxmoxVm, CreateClaimsTheIdAtOnceAndShowsOnlyALock) {
  ClusterSetup setup = rich_setup();
  setup.guests = {{.vmid = 101, .name = "ct", .host = "pve2", .kind = GuestSetup::Kind::container}};
  Rig rig(setup);
  const std::string upid = rig.data(create + "name=a tags=x cores=2 memory=1024").text();
  EXPECT_THAT(upid, MatchesRegex("UPID:pve1(:[0-9A-F]{8}){3}:qmcreate:100:slipway@pve!lab:"));
  EXPECT_THAT(rig.pve.find_vm(100)->config, ElementsAre(Pair("lock", "create")));
  rig.expect({
      {"PUT V100/config name=b", "500 VM is locked (create)"},
      {create, "500 unable to create VM 100 - VM 100 already exists on node 'pve1'"},
      {"POST N/qemu vmid=101",
       "500 unable to create VM 101 - CT 101 already exists on node 'pve2'"},
      {"GET /cluster/nextid vmid=100", "400 vmid: VM 100 already exists"},
      {"GET /nodes/pve2/qemu/100/config",
       "500 Configuration file 'nodes/pve2/qemu-server/100.conf' does not exist"},
  });
  EXPECT_EQ(rig.data("GET /cluster/nextid"), Value("102"));
  EXPECT_EQ(rig.wait(upid), "OK");
  const Value config = rig.data("GET V100/config");
  EXPECT_EQ(config["cores"].type(), Value::Type::integer);
  EXPECT_EQ(config["memory"].type(), Value::Type::string);
  EXPECT_FALSE(config.contains("lock"));
}

TEST(ProxmoxVm, UpdatesAreNotIdempotent) {
  Rig rig;
  rig.expect({{create + "scsi0=zfs:1 net0=virtio,bridge=vmbr0"}});
  const std::string nic = rig.config(100, "net0");
  const std::string digest = rig.config(100, "digest");
  rig.expect({
      {"PUT V100/config", "500 no options specified"},
      {"PUT V100/config tags=B,a;a net0=virtio,bridge=vmbr0 digest=" + digest},
      {"PUT V100/config name=a digest=" + digest, "500 checksum mismatch"},
      {"POST V100/config scsi0=zfs:2"},
      {"PUT V100/config boot=order=scsi5", "500 invalid bootorder: device 'scsi5' does not exist'"},
      {"PUT V100/config boot=order=net0 ide2=none,media=cdrom"},
      {"PUT V100/config delete=nothing", "400 delete: unknown option 'nothing'"},
      {"PUT V100/config delete=cores"},
      {"PUT V100/config skiplock=1 name=a", "400 skiplock: Only root may use this option."},
  });
  EXPECT_EQ(rig.config(100, "tags"), "a;b");
  EXPECT_NE(rig.config(100, "net0"), nic);
  EXPECT_EQ(rig.config(100, "unused0"), "zfs:vm-100-disk-0");
  EXPECT_EQ(rig.config(100, "boot"), "order=scsi0;net0;ide2");

  rig.expect({{"PUT V100/config delete=unused0,scsi0"}});
  EXPECT_EQ(rig.pve.snapshot()["volumes"], Value::map({{"pve1/zfs:vm-100-disk-1", 2 * gib}}));
  EXPECT_EQ(rig.data("POST V100/config scsi1=zfs:1 background_delay=5"), Value());
  rig.expect({{"PUT V100/config delete=scsi1 force=1"}});
  EXPECT_EQ(rig.pve.snapshot()["volumes"].size(), 1);
}

TEST(ProxmoxVm, ParksWhatCannotBeHotPlugged) {
  const std::vector<std::pair<std::string, bool>> parked = {
      {"memory=4096", true},
      {"cores=4", true},
      {"boot=order=net0", true},
      {"hostpci0=mapping=gpu", true},
      {"sata0=zfs:1", true},
      {"delete=ide2", true},
      {"scsi0=zfs:vm-100-disk-0,ssd=1", true},
      {"name=b", false},
      {"ipconfig0=ip=dhcp", false},
      {"scsi1=zfs:1", false},
      {"net1=virtio,bridge=vmbr0", false},
      {"ide2=local:iso/a.iso,media=cdrom", false},
  };
  for (const auto& [change, is_parked] : parked) {
    Rig rig;
    rig.expect({{create + "scsi0=zfs:1 ide2=none,media=cdrom net0=virtio,bridge=vmbr0 start=1"}});
    rig.pass(1s);
    rig.expect({{"POST V100/config " + change}});
    EXPECT_EQ(!rig.pve.find_vm(100)->pending.empty(), is_parked) << change;
    rig.expect({{"POST V100/status/reboot"}});
    rig.pass(1s);
    EXPECT_THAT(rig.pve.find_vm(100)->pending, IsEmpty()) << change;
    EXPECT_EQ(rig.pve.find_vm(100)->starts, 2) << change;
  }
}

TEST(ProxmoxVm, ShowsPendingValuesAsIfApplied) {
  Rig rig;
  rig.expect({{create + "memory=1024"},
              {"POST V100/status/start"},
              {"PUT V100/config memory=2048 scsi1=zfs:1,serial=data"},
              {"POST V100/status/reset"},
              {"PUT V100/config net0=virtio,bridge=gone",
               "400 net0: hotplug problem - bridge 'gone' does not exist"}});
  EXPECT_EQ(rig.config(100, "memory"), "2048");
  EXPECT_EQ(rig.data("GET V100/config current=1")["memory"].text(), "1024");
  EXPECT_THAT(
      rig.data("GET V100/pending").items(),
      ::testing::Contains(Value::map({{"key", "memory"}, {"value", "1024"}, {"pending", "2048"}})));
  EXPECT_EQ(rig.guest(100).hardware.memory, gib);
  EXPECT_EQ(rig.guest(100).hardware.drives.at(0).serial, "data");
  EXPECT_TRUE(rig.pve.find_vm(100)->pending.contains("net0"));
  rig.expect({{"PUT V100/config revert=memory,net0"}});
  EXPECT_THAT(rig.pve.find_vm(100)->pending, IsEmpty());
}

TEST(ProxmoxVm, GivesTheGuestItsHardwareAndCloudInitFiles) {
  Rig rig;
  rig.expect(
      {{create +
        "name=cp-1 cpu=host cores=2 sockets=2 memory=4096 bios=ovmf agent=1 "
        "efidisk0=zfs:1,efitype=4m,pre-enrolled-keys=1 ide2=zfs:cloudinit "
        "scsi0=zfs:0,import-from=local:import/talos.raw hostpci0=mapping=gpu "
        "smbios1=base64=1,serial=ZHM9bm9jbG91ZA== nameserver=1.1.1.1 ciupgrade=0 "
        "net0=virtio=BC:24:11:00:00:0A,bridge=narrow,tag=20 net1=virtio,bridge=narrow,tag=11 "
        "ipconfig0=ip=10.0.0.5/24,gw=10.0.0.1"},
       {"PUT V100/resize disk=scsi0 size=20G"},
       {"POST V100/status/start"}});
  const Hardware& hardware = rig.guest(100).hardware;
  EXPECT_EQ(std::tuple(hardware.serial, hardware.cpu_model, hardware.cpus, hardware.memory),
            std::tuple("ds=nocloud", "host", 4, 4 * gib));
  EXPECT_TRUE(hardware.is_uefi && hardware.enforces_secure_boot && hardware.has_agent_port);
  EXPECT_THAT(hardware.pci_mappings, ElementsAre("gpu"));
  EXPECT_THAT(hardware.boot_order, ElementsAre("scsi0", "ide2", "net0"));
  EXPECT_TRUE(hardware.nics.at(0).connected);
  EXPECT_FALSE(hardware.nics.at(1).connected);
  EXPECT_EQ(hardware.drives.at(1).volume->size, 20 * gib);
  EXPECT_EQ(decode_image(hardware.drives.at(1).volume->image)->version, "v1.12.6");
  EXPECT_EQ(hardware.cloud_init->at("user-data"),
            "#cloud-config\nhostname: cp-1\nmanage_etc_hosts: true\nfqdn: cp-1\nchpasswd:\n"
            "  expire: False\nusers:\n  - default\n");
  EXPECT_EQ(parse_yaml(hardware.cloud_init->at("network-config")), parse_yaml(R"(
    version: 1
    config:
    - type: physical
      name: eth0
      mac_address: 'bc:24:11:00:00:0a'
      subnets: [{type: static, address: 10.0.0.5, netmask: 255.255.255.0, gateway: 10.0.0.1}]
    - {type: nameserver, address: [1.1.1.1], search: [lan]})"));
  EXPECT_THAT(hardware.cloud_init->at("meta-data"), MatchesRegex("instance-id: [0-9a-f]{40}\n"));
}

TEST(ProxmoxVm, FindsSomeMistakesOnlyAtStart) {
  const std::vector<std::array<std::string, 3>> cases = {
      {"net0=virtio,bridge=gone", "T bridge 'gone' does not exist", "TASK ERROR"},
      {"net0=virtio,bridge=lonely,tag=4", "T start failed", "no physical interface on bridge"},
      {"net0=virtio,bridge=plain,tag=4", "OK", "TASK OK"},
      {"cores=33", "T MAX 32 vcpus allowed per VM on this node", "TASK ERROR"},
      {"bios=ovmf", "T WARNINGS: 1", "WARN: no efidisk configured!"},
      {"scsi0=zfs:1,iothread=1", "T WARNINGS: 1", "WARN: iothread is only valid"},
      {"hostpci0=mapping=nic", "T PCI device mapping not found for 'nic'", "TASK ERROR"},
      {"hostpci0=mapping=gpu,pcie=1", "T q35 machine model is not enabled", "TASK ERROR"},
      {"hostpci0=mapping=gpu hostpci1=mapping=gpu", "T could not find a free device", "hostpci1"},
      {"template=1", "T you can't start a vm if it's a template", "TASK ERROR"},
  };
  for (const auto& [sent, outcome, logged] : cases) {
    Rig rig;
    rig.expect({{create + sent}, {"POST V100/status/start", outcome}});
    EXPECT_THAT(rig.last_log(), HasSubstr(logged)) << sent;
  }
}

TEST(ProxmoxVm, ResizesPowersAndDestroys) {
  Rig rig;
  const Value before = rig.pve.snapshot();
  rig.expect({
      {"POST Szfs/content vmid=9999 filename=vm-9999-pvc-a size=1G"},
      {create +
       "scsi0=zfs:8 scsi1=zfs:vm-9999-pvc-a ide2=local:iso/a.iso,media=cdrom protection=1"},
      {"PUT V100/resize disk=scsi0 size=8G"},
      {"PUT V100/resize disk=scsi0 size=32", "T shrinking disks is not supported"},
      {"PUT V100/resize disk=scsi0 size=8Gi", "400 size: value does not match the regex pattern"},
      {"PUT V100/resize disk=scsi2 size=8G", "T disk 'scsi2' does not exist"},
      {"PUT V100/resize disk=scsi0 size=+2G"},
      {"POST V100/status/reboot", "500 VM 100 not running"},
      {"POST V100/status/stop"},
      {"POST V100/status/start"},
      {"POST V100/status/start", "T VM 100 already running"},
      {"DELETE V100", "500 can't remove VM 100 - protection mode enabled"},
      {"PUT V100/config protection=0"},
      {"DELETE V100", "500 VM 100 is running - destroy failed"},
      {"POST V100/status/shutdown"},
  });
  EXPECT_EQ(rig.config(100, "scsi0"), "zfs:vm-100-disk-0,size=10G");
  rig.pve.set_config_lock(100, "backup");
  rig.expect({{"DELETE V100", "T VM is locked (backup)"},
              {"PUT V100/config delete=lock", "500 VM is locked (backup)"}});
  rig.pve.set_config_lock(100, "");
  rig.expect({{"DELETE V100 purge=1 destroy-unreferenced-disks=1"}});
  EXPECT_NE(rig.pve.find_volume("pve1", "zfs:vm-9999-pvc-a"), nullptr);
  rig.expect({{"DELETE Szfs/content/zfs:vm-9999-pvc-a"}});
  EXPECT_EQ(rig.pve.snapshot(), before);
}

TEST(ProxmoxVm, AHungShutdownHoldsTheFileLock) {
  Rig rig;
  rig.expect({{create}, {"POST V100/status/start"}});
  rig.guest(100).is_hung = true;
  const std::string locked = "can't lock file '/var/lock/qemu-server/lock-100.conf' - got timeout";
  const std::string upid = rig.data("POST V100/status/shutdown").text();
  rig.expect(
      {{"PUT V100/config name=a", "500 " + locked}, {"POST V100/status/stop", "T " + locked}});
  EXPECT_EQ(rig.wait(upid), "T VM quit/powerdown failed - got timeout");
  rig.data("POST V100/status/shutdown");
  rig.expect({{"POST V100/status/stop overrule-shutdown=1"}, {"POST V100/status/start"}});
  rig.guest(100).is_hung = true;
  rig.expect({{"POST V100/status/shutdown timeout=5 forceStop=1"}});
  EXPECT_FALSE(rig.pve.find_vm(100)->is_running);
}

TEST(ProxmoxVm, ClonesAndTemplates) {
  ClusterSetup setup = rich_setup();
  for (const std::string storage : {"local-lvm", "zfs", "nfs", "thick"}) {
    setup.guests.push_back({.vmid = 900 + static_cast<int>(setup.guests.size()),
                            .name = "base",
                            .host = "pve1",
                            .storage = storage,
                            .image = "system",
                            .config = {{"tags", "gold"}, {"net0", "virtio,bridge=vmbr0"}}});
  }
  Rig rig(setup);
  rig.expect({
      {"POST V900/template", "500 you can't convert a template to a template"},
      {"POST V900/clone newid=100 tags=a", "400 tags: property is not defined in schema"},
      {"POST V900/clone newid=100 storage=zfs", "500 parameter 'storage' not allowed for linked"},
      {"POST V900/clone newid=100 target=pve2", "500 can't clone VM to node 'pve2' (VM uses local"},
      {"POST V902/clone newid=100 target=pve2 full=1 storage=local-lvm",
       "500 can't clone to non-shared storage 'local-lvm'"},
      {"POST V903/clone newid=100", "500 Linked clone feature is not supported for 'thick:vm-903"},
      {"POST V900/clone newid=901", "500 unable to create VM 901: config file already exists"},
      {"POST V900/clone newid=100 name=a"},
      {"POST V901/clone newid=101"},
      {"POST V902/clone newid=102 target=pve2"},
      {"POST V903/clone newid=103 full=1 storage=ceph"},
      {"DELETE V900"},
      {"DELETE V901", "T base volume 'zfs:base-901-disk-0' is still in use by linked cloned"},
  });
  EXPECT_EQ(rig.config(100, "scsi0"), "local-lvm:vm-100-disk-0,size=4G");
  EXPECT_EQ(rig.config(101, "scsi0"), "zfs:base-901-disk-0/vm-101-disk-0,size=4G");
  EXPECT_EQ(rig.config(102, "scsi0"),
            "nfs:902/base-902-disk-0.raw/102/vm-102-disk-0.qcow2,size=4G");
  EXPECT_EQ(rig.pve.find_vm(102)->host, "pve2");
  EXPECT_EQ(rig.pve.find_volume("pve3", "ceph:vm-103-disk-0")->image, "system");
  EXPECT_EQ(rig.config(101, "tags"), "gold");
  EXPECT_NE(rig.config(101, "net0"), rig.config(901, "net0"));
  EXPECT_NE(rig.config(101, "smbios1"), rig.config(901, "smbios1"));

  const std::string first = rig.data("POST V901/clone newid=110").text();
  const std::string second = rig.data("POST V901/clone newid=110").text();
  EXPECT_EQ(rig.wait(first), "OK");
  EXPECT_EQ(rig.wait(second),
            "T clone failed: unable to create VM 110: config file already exists");
  EXPECT_TRUE(rig.pve.find_vm(110));
}

TEST(ProxmoxVm, Migrates) {
  Rig rig;
  rig.expect({
      {create + "scsi0=zfs:1 ide2=local:iso/a.iso,media=cdrom"},
      {"POST V100/status/start"},
      {"POST V100/migrate target=pve1", "400 target: target is local node."},
      {"POST V100/migrate target=pve2", "500 can't migrate running VM without --online"},
      {"POST V100/migrate target=pve2 online=1",
       "500 storage 'zfs' is not available on node 'pve2'"},
      {"POST V100/migrate target=pve2 online=1 targetstorage=local-lvm", "T migration aborted"},
  });
  EXPECT_THAT(rig.last_log(), HasSubstr("local cdrom image"));
  rig.expect({{"PUT V100/config ide2=none,media=cdrom"},
              {"POST V100/migrate target=pve2 online=1 targetstorage=local-lvm with-local-disks=1"},
              {"POST /nodes/pve2/qemu/100/migrate target=pve3 online=1 with-local-disks=1"}});
  EXPECT_EQ(rig.guest(100).hardware.host, "pve3");
  EXPECT_EQ(rig.pve.find_vm(100)->starts, 1);
  EXPECT_EQ(rig.pve.snapshot()["volumes"], Value::map({{"pve3/local-lvm:vm-100-disk-0", gib}}));
  EXPECT_EQ(rig.guest(100).hardware.drives.at(1).volume,
            rig.pve.find_volume("pve3", "local-lvm:vm-100-disk-0"));
}

TEST(ProxmoxVm, AsksTheGuestAgent) {
  Rig rig;
  const std::string ask = "GET V100/agent/network-get-interfaces";
  rig.expect({
      {create + "net0=virtio,bridge=vmbr0"},
      {ask, "500 No QEMU guest agent configured"},
      {"PUT V100/config agent=1"},
      {ask, "500 VM 100 is not running"},
      {"POST V100/status/start"},
      {"GET V100/agent/file-read file=/no", "500 Agent error"},
  });
  rig.pve.faults().agent_delay = 30s;
  rig.pve.faults().agent_timeouts = 1;
  rig.expect({{ask, "500 QEMU guest agent is not running"}});
  rig.pass(30s);
  EXPECT_THAT(rig.run(ask), HasSubstr("'guest-network-get-interfaces' failed - got timeout"));
  const Value interfaces = rig.data(ask)["result"];
  EXPECT_EQ(interfaces[0]["ip-addresses"][0]["ip-address"].text(), "10.0.0.5");
  EXPECT_FALSE(interfaces[1].contains("ip-addresses"));
  EXPECT_EQ(rig.data("GET V100/agent/file-read file=/etc/hostname")["content"].text(), "guest\n");
  const std::string pid = rig.data("POST V100/agent/exec command=ls command=-l")["pid"].text();
  EXPECT_EQ(rig.data("GET V100/agent/exec-status pid=" + pid),
            Value::map({{"exited", 1}, {"exitcode", 3}, {"out-data", "ls -l"}}));
}

TEST(ProxmoxVm, NoOrderOfCallsLosesADisk) {
  const std::vector<std::string> calls = {
      "POST N/qemu vmid=# scsi0=local-lvm:1 ide2=nfs:cloudinit net0=virtio,bridge=vmbr0",
      "POST N/qemu vmid=# scsi0=ceph:0,import-from=local:import/talos.raw start=1",
      "POST V#/config scsi0=nfs:1 sata0=ceph:1 scsi1=local-lvm:1",
      "PUT V#/config delete=scsi0,sata0,unused0",
      "PUT V#/config delete=scsi1,ide2 force=1",
      "PUT V#/config revert=sata0,ide2",
      "PUT V#/config ide2=none,media=cdrom memory=1024",
      "PUT V#/resize disk=scsi0 size=+1G",
      "POST V#/clone newid=102 full=1",
      "POST V#/migrate target=pve2 online=1 with-local-disks=1",
      "POST /nodes/pve2/qemu/#/migrate target=pve1 online=1 with-local-disks=1",
      "POST V#/status/start",
      "POST V#/status/reboot",
      "POST V#/status/stop",
      "DELETE V#",
  };
  for (unsigned seed = 0; seed < 8; ++seed) {
    Rig rig;
    const Value before = rig.pve.snapshot();
    std::mt19937 random(seed);
    for (int step = 0; step < 150; ++step) {
      const std::string vmid = std::to_string(100 + random() % 3);
      rig.send(replace_all(calls[random() % calls.size()], "#", vmid));
      if (random() % 2 == 0) rig.pass(1s);
    }
    rig.pass(20s);
    for (const VmView& vm : rig.pve.vms()) {
      const std::string path = "/nodes/" + vm.host + "/qemu/" + std::to_string(vm.vmid);
      rig.expect({{"POST " + path + "/status/stop"}, {"DELETE " + path}});
    }
    EXPECT_EQ(rig.pve.snapshot(), before) << "seed " << seed;
  }
}

}  // namespace
}  // namespace slipway::lab::proxmox
