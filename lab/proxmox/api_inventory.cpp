// Versions, hosts, and the lists of what the cluster has.

#include "base/text.hpp"
#include "lab/proxmox/vm.hpp"

namespace slipway::lab::proxmox {
namespace {

Value version(Call& call) {
  const bool is_eight = call.cluster.setup.major == 8;
  return Value::map({{"version", is_eight ? "8.4.18" : "9.1.9"},
                     {"release", is_eight ? "8.4" : "9.1"},
                     {"repoid", is_eight ? "0000000000008418" : "0000000000000919"}});
}

Bytes used_memory(const Cluster& cluster, const Host& host) {
  Bytes used = host.own_memory;
  for (const auto& [vmid, vm] : cluster.vms) {
    if (vm.host == host.name && vm.is_running()) used += vm.hardware.memory / 2;
  }
  return std::min(used, host.memory);
}

std::int64_t uptime(const Cluster& cluster, const Host& host) {
  return 1 + (cluster.clock.elapsed() - host.changed_at) / 1s;
}

Value node_row(const Call& call, const Host& host) {
  Value row = Value::map({{"id", "node/" + host.name},
                          {"type", "node"},
                          {"node", host.name},
                          {"status", host.is_up ? "online" : "offline"}});
  if (!host.is_up) return row;
  if (call.cluster.faults.unreported_hosts.contains(host.name)) return row.set("status", "unknown");
  row.set("level", "");
  if (!call.may("/nodes/" + host.name, "Sys.Audit")) return row;
  return row.set("maxcpu", host.cores)
      .set("disk", 4 * gib)
      .set("maxdisk", 96 * gib)
      .set("cpu", 0.02)
      .set("maxmem", host.memory)
      .set("mem", used_memory(call.cluster, host))
      .set("uptime", uptime(call.cluster, host));
}

Value list_nodes(Call& call) {
  Value list = Value::list();
  // Proxmox's order is arbitrary, so this one is not the obvious one.
  for (auto host = call.cluster.hosts.rbegin(); host != call.cluster.hosts.rend(); ++host) {
    list.push(node_row(call, *host));
  }
  return list;
}

Value node_status(Call& call) {
  const Host& host = *call.cluster.find_host(call.node);
  const Bytes used = used_memory(call.cluster, host);
  const Value release = version(call);
  return Value::map({
      {"pveversion", "pve-manager/" + release["version"].text() + "/" + release["repoid"].text()},
      {"uptime", uptime(call.cluster, host)},
      {"cpu", 0.02},
      {"loadavg", Value::list({"0.20", "0.15", "0.10"})},
      {"cpuinfo", Value::map({{"cpus", host.cores},
                              {"cores", (host.cores + 1) / 2},
                              {"sockets", 1},
                              {"hvm", "1"},
                              {"model", "Simulated x86-64 processor"},
                              {"flags", host.cpu_flags}})},
      {"memory",
       Value::map({{"total", host.memory}, {"used", used}, {"free", host.memory - used}})},
  });
}

/// A sample of the real list.
Value list_cpu_models(Call& /*call*/) {
  Value list = Value::list();
  for (const auto& [vendor, names] :
       {std::pair("default", "host kvm64 max qemu64 x86-64-v2 x86-64-v2-AES x86-64-v3 x86-64-v4"),
        {"AuthenticAMD", "EPYC EPYC-Genoa EPYC-Milan EPYC-Rome Opteron_G4 Opteron_G5"},
        {"GenuineIntel",
         "Broadwell Cascadelake-Server Haswell Icelake-Server IvyBridge Nehalem SandyBridge "
         "SapphireRapids Skylake-Client Skylake-Server Westmere"}}) {
    for (const std::string& name : split_list(names))
      list.push(Value::map({{"name", name}, {"custom", 0}, {"vendor", vendor}}));
  }
  return list;
}

Value cluster_status(Call& call) {
  const Cluster& cluster = call.cluster;
  const bool is_standalone = cluster.hosts.size() == 1;
  Value list = Value::list();
  if (!is_standalone) {
    list.push(Value::map({{"id", "cluster"},
                          {"type", "cluster"},
                          {"name", cluster.setup.cluster_name},
                          {"nodes", cluster.hosts.size()},
                          {"version", cluster.hosts.size()},
                          {"quorate", cluster.has_quorum() ? 1 : 0}}));
  }
  for (const Host& host : cluster.hosts) {
    list.push(Value::map({{"id", "node/" + host.name},
                          {"type", "node"},
                          {"name", host.name},
                          {"nodeid", list.size()},
                          {"ip", host.address.str()},
                          {"level", ""},
                          {"local", host.name == call.node ? 1 : 0},
                          {"online", host.is_up ? 1 : 0}}));
  }
  return list;
}

void add_storage_rows(const Call& call, Value& list) {
  for (auto& [name, storage] : call.cluster.storages) {
    if (!call.may("/storage/" + name, "Datastore.Audit")) continue;
    for (const Host& host : call.cluster.hosts) {
      if (!storage.is_enabled_on(host.name)) continue;
      Value row = Value::map({{"id", "storage/" + host.name + "/" + name},
                              {"type", "storage"},
                              {"storage", name},
                              {"node", host.name},
                              {"plugintype", storage.type},
                              {"content", join(storage.content, ",")},
                              {"shared", storage.shared ? 1 : 0},
                              {"status", "unknown"}});
      if (host.is_up && !is_offline(call.cluster, host.name, name)) {
        row.set("status", "available").set("maxdisk", storage.size);
        row.set("disk", storage.used(host.name));
      }
      list.push(std::move(row));
    }
  }
}

Value resources(Call& call) {
  const Cluster& cluster = call.cluster;
  const auto wants = [&](const char* type) {
    return !call.has("type") || call.text("type") == type;
  };
  Value list = Value::list();
  for (const auto& [vmid, vm] : cluster.vms) {
    if (!wants("vm") || !call.may(vm.acl_path(), "VM.Audit")) continue;
    Value row = sampled_row(call.cluster, vm);
    for (const char* key : {"tags", "lock"}) {
      if (vm.config.contains(key)) row.set(key, vm.config.at(key));
    }
    const std::string pool = cluster.access.pool_of(vmid);
    if (!pool.empty() && call.may("/pool/" + pool, "Pool.Audit")) row.set("pool", pool);
    if (cluster.ha.contains(vmid)) row.set("hastate", cluster.ha.at(vmid).state);
    list.push(std::move(row));
  }
  for (const Host& host : cluster.hosts) {
    if (wants("node")) list.push(node_row(call, host));
  }
  if (wants("storage")) add_storage_rows(call, list);
  for (const auto& [id, pool] : cluster.access.pools) {
    if (call.has("type") || !call.may("/pool/" + id, "Pool.Audit")) continue;
    list.push(Value::map({{"id", "/pool/" + id}, {"type", "pool"}, {"pool", id}}));
  }
  return list;
}

Value next_id(Call& call) {
  if (call.has("vmid")) {
    if (call.cluster.vms.contains(call.vmid())) {
      reject("vmid", "VM " + call.text("vmid") + " already exists");
    }
    return call.text("vmid");
  }
  int vmid = 100;
  while (call.cluster.vms.contains(vmid)) ++vmid;
  return std::to_string(vmid);
}

Value list_vms(Call& call) {
  Value list = Value::list();
  for (const auto& [vmid, vm] : call.cluster.vms) {
    if (vm.host != call.node || vm.is_container || !call.may(vm.acl_path(), "VM.Audit")) continue;
    list.push(live_status(call.cluster, vm));
  }
  return list;
}

}  // namespace

void take_samples(Cluster& cluster) {
  cluster.sampled_at = cluster.clock.elapsed();
  for (const auto& [vmid, vm] : cluster.vms) {
    if (!cluster.is_up(vm.host)) continue;
    Value fields = live_status(cluster, vm);
    fields.set("maxcpu", fields["cpus"]).set("template", vm.is_template() ? 1 : 0);
    for (const char* key : {"cpus", "lock", "pid", "tags"}) fields.erase(key);
    cluster.samples[vmid] = {fields, cluster.sampled_at};
  }
}

Value sampled_row(Cluster& cluster, const Vm& vm) {
  const auto sample = cluster.samples.find(vm.vmid);
  const bool is_known =
      sample != cluster.samples.end() && cluster.is_up(vm.host) &&
      cluster.clock.elapsed() - sample->second.taken_at <= durations::sample_lifetime;
  Value row = is_known ? sample->second.fields : Value::map({{"status", "unknown"}});
  const std::string type = vm.is_container ? "lxc" : "qemu";
  return row.set("id", type + "/" + vm.id())
      .set("type", type)
      .set("vmid", vm.vmid)
      .set("node", vm.host);
}

Routes inventory_routes() {
  return {
      {"GET", "/version", "", "", version},
      {"GET", "/nodes", "", "", list_nodes},
      {"GET", "/nodes/{node}/status", "", "/nodes/{node} Sys.Audit", node_status},
      {"GET", "/nodes/{node}/capabilities/qemu/cpu", "", "", list_cpu_models},
      {"GET", "/nodes/{node}/qemu", "full:bool", "", list_vms},
      {"GET", "/cluster/status", "", "/ Sys.Audit", cluster_status},
      {"GET", "/cluster/resources", "type:text(vm|storage|node|sdn)", "", resources},
      {"GET", "/cluster/nextid", "vmid:" + vmid_rule, "", next_id},
  };
}

}  // namespace slipway::lab::proxmox
