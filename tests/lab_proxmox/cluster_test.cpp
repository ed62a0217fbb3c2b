// The wire, tasks, inventory, access control and faults.

#include "base/encoding.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "tests/lab_proxmox/rig.hpp"
#include "tests/support/errors.hpp"

namespace slipway::lab::proxmox {
namespace {

std::string column(const Value& rows, const std::string& key) {
  std::vector<std::string> cells;
  for (const Value& row : rows.items()) cells.push_back(row[key].text());
  return join(cells, " ");
}

TEST(ProxmoxWire, AnswersAsPveproxyDoes) {
  Rig rig;
  rig.expect({
      {create},
      {"GET /nothing", "501 Method 'GET /nothing' not implemented"},
      {"GET /nodes/pve9/status", "500 hostname lookup 'pve9' failed"},
      {"GET /nodes/localhost/status"},
  });
  const auto put = [&](const std::string& type, const std::string& body,
                       const char* method = "PUT") {
    HttpRequest request = rig.request(std::string(method) + " V100/config");
    request.headers.emplace_back("Content-Type", type);
    request.body = body;
    return rig.outcome(rig.pve.handle("pve1", request));
  };
  const std::string form = "application/x-www-form-urlencoded";
  EXPECT_EQ(put(form, "description=a=b;onboot=1"), "OK");
  EXPECT_EQ(rig.config(100, "description") + rig.config(100, "onboot"), "a1");
  EXPECT_EQ(put("application/json", R"({"onboot": false, "cores": 2})"), "OK");
  EXPECT_EQ(rig.config(100, "onboot") + rig.config(100, "cores"), "02");
  EXPECT_EQ(put(form, "current=1", "GET"), "501 Unexpected content for method 'GET'");
  EXPECT_EQ(put(form, std::string(600 * kib, 'a')), "501 for data too large");
  EXPECT_THAT(put("text/plain", "a"), HasSubstr("506 upload 'Content-Type 'text/plain'"));

  const HttpResponse missing = rig.send("GET V101/config");
  EXPECT_EQ(parse_json(missing.body),
            Value::map({{"data", nullptr}, {"message", missing.reason + "\n"}}));
  EXPECT_EQ(find_header(missing.headers, "Connection"), "close");
  EXPECT_EQ(Rig(rich_setup(8)).data("GET /version")["release"].text(), "8.4");
}

TEST(ProxmoxWire, TakesTokensAndTickets) {
  ClusterSetup setup = rich_setup();
  setup.users = {{"root@pam", "password"}};
  Rig rig(setup);
  rig.token += "0";
  EXPECT_EQ(rig.run("GET /version"), "401 Authentication failed!");
  EXPECT_EQ(rig.send("GET /version").body, "");
  EXPECT_EQ(rig.pve.handle("pve1", {.url = "/api2/json/version"}).reason, "No ticket");
  EXPECT_EQ(rig.send("POST /access/ticket username=root@pam password=wrong").status, 401);

  const Value login = rig.data("POST /access/ticket username=root@pam password=password");
  HttpRequest request = rig.request(create + "args=-x");
  request.headers.emplace_back("Cookie", "PVEAuthCookie=" + percent_encode(login["ticket"].text()));
  EXPECT_EQ(rig.pve.handle("pve2", request).status, 401);
  request.headers.emplace_back("CSRFPreventionToken", login["CSRFPreventionToken"].text());
  EXPECT_EQ(rig.pve.handle("pve2", request).status, 200);
  rig.clock.sleep(121min);
  EXPECT_EQ(rig.pve.handle("pve2", request).status, 401);
}

TEST(ProxmoxInventory, SampledFieldsLagBehind) {
  Rig rig;
  const auto row = [&] { return rig.data("GET /cluster/resources type=vm")[0]; };
  rig.expect({{create + "name=first tags=x"}});
  EXPECT_EQ(row(), parse_json(R"({"id": "qemu/100", "type": "qemu", "vmid": 100, "node": "pve1",
                                  "status": "unknown", "tags": "x"})"));
  EXPECT_EQ(rig.data("GET N/qemu")[0]["name"].text(), "first");
  rig.pass(10s);
  rig.expect({{"DELETE V100"}, {create + "name=second"}});
  EXPECT_EQ(row()["name"].text(), "first");
  rig.pass(10s);
  EXPECT_EQ(row()["name"].text(), "second");
  rig.pve.faults().sampler_stalled = true;
  rig.pass(6min);
  EXPECT_EQ(row()["status"].text(), "unknown");
}

TEST(ProxmoxInventory, ListsHostsBridgesAndMappings) {
  Rig rig;
  EXPECT_EQ(column(rig.data("GET /cluster/status"), "type"), "cluster node node node");
  EXPECT_EQ(column(Rig(default_setup(9, 1)).data("GET /cluster/status"), "type"), "node");
  EXPECT_EQ(rig.data("GET N/status")["memory"]["total"].as_int(), 128 * gib);
  const Value bridges = rig.data("GET /nodes/pve2/network type=any_bridge");
  EXPECT_EQ(column(bridges, "iface"), "vmbr0 narrow lonely");
  EXPECT_EQ(column(bridges, "bridge_vlan_aware"), "1 1 ");
  EXPECT_EQ(bridges[1]["bridge_vids"].text(), "2-10 20");
  EXPECT_THAT(rig.data("GET /cluster/mapping/pci")[0]["map"][0].text(), HasSubstr("node=pve1"));
  const Value storages = rig.data("GET /nodes/pve2/storage content=images");
  EXPECT_EQ(column(storages, "storage"), "ceph local-lvm nfs thick zfs");
  EXPECT_EQ(column(storages, "shared"), "1 0 1 0 0");
  EXPECT_EQ(column(storages, "active"), "1 1 1 1 0");
}

TEST(ProxmoxTasks, CanBeListedReadAndStopped) {
  Rig rig;
  const Value before = rig.pve.snapshot();
  const std::string task = "N/tasks/" + percent_encode(rig.data(create + "scsi0=zfs:1").text());
  EXPECT_EQ(column(rig.data("GET N/tasks source=active vmid=100"), "type"), "qmcreate");
  EXPECT_EQ(rig.data("GET N/tasks"), Value::list());
  EXPECT_EQ(rig.data("GET " + task + "/log")[0]["t"].text(), "no content");
  EXPECT_EQ(rig.data("GET " + task + "/status")["tokenid"].text(), "lab");
  rig.expect({{"GET /nodes/pve2" + task.substr(1) + "/status", "400 upid: no such task"},
              {"GET N/tasks/nonsense/status", "400 upid: unable to parse worker upid"},
              {"DELETE " + task}});
  EXPECT_EQ(column(rig.data("GET N/tasks"), "status"), "received interrupt");
  EXPECT_EQ(parse_json(rig.send("GET " + task + "/log").body)["total"].as_int(), 1);
  EXPECT_EQ(rig.pve.snapshot(), before);
}

TEST(ProxmoxTasks, AtRealPaceCrowdedStorageTimesOut) {
  ClusterSetup setup = rich_setup();
  setup.pace = Pace::real;
  const std::vector<std::array<std::string, 3>> cases = {
      {"local-lvm", "pve1", "can't lock file '/var/lock/pve-manager/pve-storage-local-lvm'"},
      {"local-lvm", "pve2", "OK"},
      {"ceph", "pve2", "cfs-lock 'storage-ceph' error: got lock request timeout"},
  };
  for (const auto& [storage, host, outcome] : cases) {
    Rig rig(setup);
    const std::string disk = " scsi0=" + storage + ":0,import-from=local:import/talos.raw";
    const std::string first = rig.data("POST N/qemu vmid=100" + disk).text();
    rig.data("POST N/qemu vmid=101" + disk);
    EXPECT_THAT(rig.run("POST /nodes/" + host + "/qemu vmid=102" + disk), HasSubstr(outcome));
    EXPECT_EQ(rig.pve.find_vm(102).has_value(), outcome == "OK");
    EXPECT_EQ(rig.wait(first), "OK");
    EXPECT_GE(rig.clock.elapsed(), 15s);
  }
}

TEST(ProxmoxAccess, ChecksEachPrivilegeOnItsPath) {
  ClusterSetup setup = rich_setup();
  setup.acls = {{"/vms", "slipway@pve", "PVEVMAdmin"},
                {"/vms/900", "slipway@pve", "NoAccess"},
                {"/storage/zfs", "slipway@pve", "PVEDatastoreUser", false},
                {"/sdn/zones/localnetwork/vmbr0/4", "slipway@pve", "PVESDNUser"}};
  setup.guests = {{.vmid = 900, .name = "hidden", .host = "pve1"}};
  Rig rig(setup);
  const std::string denied = "403 Permission check failed";
  rig.expect({
      {create + "net0=virtio,bridge=vmbr0", denied + " (/sdn/zones/localnetwork/vmbr0, SDN.Use)"},
      {create + "scsi0=nfs:1", denied + " (/storage/nfs, Datastore.AllocateSpace)"},
      {create + "cdrom=local:iso/a.iso",
       denied + " (/storage/local, Datastore.AllocateSpace|Datastore.Audit)"},
      {create + "hostpci0=mapping=gpu", denied + " (/mapping/pci/gpu, Mapping.Use)"},
      {create + "startup=order=1", denied + " (/, Sys.Modify)"},
      {create + "scsi0=zfs:1 net0=virtio,bridge=vmbr0,tag=4"},
      {"GET V900/config bogus=1", denied + " (/vms/900, VM.Audit)"},
      {"GET /cluster/nextid vmid=900", "400 vmid: VM 900 already exists"},
      {"GET /cluster/status", denied + " (/, Sys.Audit)"},
      {"POST Slocal/upload", denied + " (/storage/local, Datastore.AllocateTemplate)"},
      {"DELETE Szfs/content/vm-100-disk-0", denied + " (/storage/zfs, Datastore.Allocate)"},
      {"GET N/query-url-metadata url=https://a/", denied},
  });
  EXPECT_EQ(column(rig.data("GET /cluster/resources type=vm"), "vmid"), "100");
  EXPECT_EQ(column(rig.data("GET N/storage"), "storage"), "zfs");
  EXPECT_EQ(column(rig.data("GET N/network type=any_bridge"), "iface"), "vmbr0");
  EXPECT_FALSE(rig.data("GET /nodes")[0].contains("maxmem"));
  EXPECT_EQ(rig.data("GET /cluster/tasks"), Value::list());
  EXPECT_EQ(
      rig.data("GET /access/permissions path=/storage/zfs"),
      parse_json(R"({"/storage/zfs": {"Datastore.AllocateSpace": 0, "Datastore.Audit": 0}})"));
}

TEST(ProxmoxAccess, APoolTokenSeesOnlyThePoolsMembers) {
  ClusterSetup setup = rich_setup();
  setup.pools = {"k8s"};
  setup.acls = {{"/pool/k8s", "slipway@pve", "PVEAdmin"}};
  Rig rig(setup);
  rig.expect({{create, "403 Permission check failed"}});
  const std::string upid = rig.data(create + "pool=k8s cores=2").text();
  rig.expect({{"GET V100/config", "403"}});
  EXPECT_EQ(rig.wait(upid), "OK");
  EXPECT_EQ(column(rig.data("GET /pools poolid=k8s")[0]["members"], "id"), "qemu/100");
  rig.expect({
      {"POST /pools poolid=k8s", "500 create pool failed: pool 'k8s' already exists"},
      {"PUT /pools poolid=k8s vms=100", "500 update pools failed: VM 100 is already a pool member"},
      {"DELETE /pools poolid=k8s",
       "500 delete pool failed: pool 'k8s' is not empty (contains VM 100)"},
      {"DELETE V100"},
      {"GET V100/config", "403"},
      {"DELETE /pools poolid=k8s"},
  });
}

TEST(ProxmoxAccess, MintsAndRevokesCredentials) {
  for (const int major : {8, 9}) {
    Rig rig(rich_setup(major));
    const Value before = rig.pve.snapshot();
    const std::string foreign = major == 8 ? "VM.GuestAgent.Audit" : "VM.Monitor";
    rig.expect({
        {"POST /access/roles roleid=ccm privs=" + foreign,
         "400 privs: invalid format - invalid privilege '" + foreign + "'"},
        {"POST /access/roles roleid=PVEccm", "400 roleid: cannot use role ID starting with"},
        {"POST /access/roles roleid=ccm privs=VM.Audit,Sys.Audit"},
        {"POST /access/roles roleid=ccm", "500 create role failed: role 'ccm' already exists"},
        {"POST /access/users userid=ccm@pve"},
        {"POST /access/users userid=ccm@pve",
         "500 create user failed: user 'ccm@pve' already exists"},
        {"PUT /access/acl path=/ roles=ccm users=ccm@pve"},
        {"PUT /access/acl path=/ roles=ccm users=ccm@pve"},
        {"PUT /access/acl path=/ roles=ccm users=no@pve", "500 ACL update failed: user 'no@pve'"},
    });
    const auto mint = [&](const std::string& rest) {
      const Value token = rig.data("POST /access/users/ccm@pve/token/" + rest);
      return token["full-tokenid"].text() + "=" + token["value"].text();
    };
    const std::string admin = rig.token;
    const std::string separated = mint("own");
    const std::string joined = mint("all privsep=0");
    rig.expect({{"POST /access/users/ccm@pve/token/all", "400 tokenid: Token already exists."}});
    rig.token = separated;
    rig.expect({{"GET /cluster/status", "403"}});
    rig.pve.administer("PUT", "/access/acl",
                       {{"path", "/"}, {"roles", "Administrator"}, {"tokens", "ccm@pve!own"}});
    EXPECT_EQ(rig.data("GET /access/permissions path=/")["/"].size(), 2);
    rig.token = joined;
    rig.expect({{"GET /cluster/status"}, {"POST /access/users/ccm@pve/token/more", "403"}});
    rig.token = admin;
    rig.expect({{"DELETE /access/users/ccm@pve"}, {"DELETE /access/roles/ccm"}});
    EXPECT_EQ(rig.pve.snapshot(), before);
    rig.token = joined;
    rig.expect({{"GET /version", "401"}});
  }
}

TEST(ProxmoxFaults, ADownHostsVmsAreUnknownAndComeBackWithIt) {
  Rig rig;
  rig.expect({{"POST /nodes/pve2/qemu vmid=100 onboot=1 scsi0=ceph:1 start=1"}});
  rig.pass(10s);
  const std::string upid = rig.data("POST /nodes/pve2/qemu vmid=101").text();
  rig.pve.set_host_up("pve2", false);
  EXPECT_EQ(rig.pve.guest(100), nullptr);
  EXPECT_THROW(rig.pve.handle("pve2", rig.request("GET /version")), TransportError);
  rig.expect({{"GET /nodes/pve2/qemu/100/config", "595 No route to host"}});
  EXPECT_EQ(column(rig.data("GET /cluster/resources type=vm"), "status"), "unknown unknown");
  EXPECT_EQ(column(rig.data("GET /nodes"), "status"), "online offline online");
  rig.pve.set_host_up("pve3", false);
  rig.expect({{"POST N/qemu vmid=102", "500 cluster not ready - no quorum?"}});
  rig.pve.set_host_up("pve2", true);
  EXPECT_TRUE(rig.pve.find_vm(100)->is_running);
  EXPECT_EQ(rig.wait(upid), "T unexpected status");
  EXPECT_EQ(rig.config(101, "lock"), "create");
  rig.pve.relocate(100, "pve1");
  EXPECT_EQ(rig.guest(100).hardware.host, "pve1");
  EXPECT_EQ(rig.pve.find_vm(100)->starts, 3);
}

TEST(ProxmoxFaults, StrikeTheNextMatchingRequestsAndTasks) {
  Rig rig;
  Faults& faults = rig.pve.faults();
  faults.requests = {{.method = "POST", .path = "*/qemu", .effect = RequestFault::Effect::refuse},
                     {.method = "POST", .path = "*/qemu"}};
  rig.expect({{create, "500 got no worker upid"},
              {create + "scsi0=nfs:1", "596 Connection timed out"},
              {create, "500 unable to create VM 100 - VM 100 already exists"}});
  rig.pass(1s);
  faults.stolen_vmids = 1;
  faults.storage_lock_timeouts["zfs"] = 1;
  faults.tasks = {{.type = "qmcreate", .id = "103", .message = "broken"},
                  {.type = "qmstart", .effect = TaskFault::Effect::warn, .skip = 1},
                  {.type = "qmstop", .effect = TaskFault::Effect::slow}};
  rig.expect({
      {"POST N/qemu vmid=101", "500 unable to create VM 101 - VM 101 already exists"},
      {"POST N/qemu vmid=102 scsi0=zfs:1", "T unable to create VM 102 - can't lock file"},
      {"POST N/qemu vmid=102 scsi0=zfs:1"},
      {"POST N/qemu vmid=103", "T unable to create VM 103 - broken"},
      {"POST V101/status/start"},
      {"POST V102/status/start", "T WARNINGS: 1"},
      {"POST V102/status/stop"},
  });
  EXPECT_GE(rig.clock.elapsed(), 5min);
  EXPECT_FALSE(rig.pve.find_vm(103));
  faults.offline_storages = {"pve1/nfs"};
  rig.expect({{"GET Snfs/content", "500 storage 'nfs' is not online"},
              {"POST V100/status/start", "T storage 'nfs' is not online"},
              {"DELETE V100", "T WARNINGS: 1"}});
  EXPECT_NE(rig.pve.find_volume("pve2", "nfs:100/vm-100-disk-0.raw"), nullptr);
  EXPECT_THAT(
      test::error_from([&] { rig.pve.administer("DELETE", "/nodes/pve1/qemu/101"); }).what(),
      HasSubstr("VM 101 is running - destroy failed"));
}

TEST(ProxmoxHa, TasksOnlyFileARequest) {
  Rig rig;
  rig.expect({{"POST /nodes/pve2/qemu vmid=100 scsi0=ceph:1"},
              {"POST /cluster/ha/resources sid=vm:100 state=stopped"},
              {"DELETE /nodes/pve2/qemu/100", "500 unable to remove VM 100 - used in HA resources"},
              {"GET /cluster/ha/groups", "500 cannot index groups"},
              {"POST /nodes/pve2/qemu/100/status/start"}});
  EXPECT_EQ(rig.pve.tasks().back().type, "hastart");
  EXPECT_FALSE(rig.pve.find_vm(100)->is_running);
  rig.pass(2s);
  EXPECT_EQ(rig.guest(100).hardware.host, "pve2");
  rig.pve.set_host_up("pve2", false);
  rig.pass(2s);
  EXPECT_EQ(rig.guest(100).hardware.host, "pve1");
}

}  // namespace
}  // namespace slipway::lab::proxmox
