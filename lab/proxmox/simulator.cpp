#include "lab/proxmox/simulator.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "lab/proxmox/jobs.hpp"
#include "lab/proxmox/vm.hpp"

namespace slipway::lab::proxmox {
namespace {

Host& known_host(Cluster& cluster, const std::string& name) {
  Host* host = cluster.find_host(name);
  if (host == nullptr) throw Error("the lab's Proxmox has no host " + name);
  return *host;
}

/// The configs of its VMs stay.
void remove_host(Cluster& cluster, const std::string& name) {
  if (known_host(cluster, name).is_up) throw Error("host " + name + " is up");
  std::erase_if(cluster.hosts, [&](const Host& host) { return host.name == name; });
}

Vm& known_vm(Cluster& cluster, int vmid) {
  const auto found = cluster.vms.find(vmid);
  if (found == cluster.vms.end()) {
    throw Error("the lab's Proxmox has no VM " + std::to_string(vmid));
  }
  return found->second;
}

void add_storage(Cluster& cluster, const StorageSetup& setup) {
  Storage storage{setup};
  const bool is_block = is_one_of(setup.type, {"lvm", "lvmthin", "zfspool", "rbd", "drbd"});
  if (!is_block && !storage.holds_files()) {
    throw Error("storage " + setup.name + ": the lab has no storage type '" + setup.type + "'");
  }
  for (const std::string& content : setup.content) {
    const bool is_disk = content == "images" || content == "rootdir";
    if (is_disk ? setup.type != "cephfs" : !is_block) continue;
    throw Error("storage " + setup.name + " does not support content type '" + content + "'");
  }
  storage.shared = setup.shared || is_one_of(setup.type, {"nfs", "cifs", "cephfs", "rbd", "drbd"});
  std::ranges::sort(storage.content);
  cluster.storages[setup.name] = std::move(storage);
}

void add_file(Cluster& cluster, const FileSetup& file) {
  try {
    const VolumeName name = parse_volume(cluster, file.volume);
    for (const Host& host : cluster.hosts) {
      if (includes_host(file.nodes, host.name) &&
          storage_named(cluster, name.storage).is_enabled_on(host.name)) {
        store_file(cluster, host.name, name, file.bytes);
      }
    }
  } catch (const ApiError& error) {
    throw Error("file " + file.volume + ": " + error.what());
  }
}

void add_guest(Simulator& simulator, Cluster& cluster, const GuestSetup& guest) {
  if (guest.kind == GuestSetup::Kind::container) {
    cluster.vms[guest.vmid] = {.vmid = guest.vmid,
                               .host = known_host(cluster, guest.host).name,
                               .is_container = true,
                               .config = {{"name", guest.name}}};
    return;
  }
  Settings settings(guest.config.begin(), guest.config.end());
  settings.insert({{"vmid", std::to_string(guest.vmid)},
                   {"name", guest.name},
                   {"ostype", "l26"},
                   {"scsihw", "virtio-scsi-single"}});
  if (!guest.storage.empty()) {
    settings["scsi0"] =
        guest.storage + ":" +
        std::to_string(static_cast<double>(guest.disk_size) / static_cast<double>(gib));
  }
  const std::string vms = "/nodes/" + guest.host + "/qemu";
  simulator.administer("POST", vms, {settings.begin(), settings.end()});
  const Vm& vm = cluster.vms.at(guest.vmid);
  if (!guest.storage.empty()) {
    const std::string id = cluster.properties("scsi0", vm.config.at("scsi0")).at("file");
    find_volume(cluster, guest.host, id)->image = guest.image;
  }
  if (guest.kind == GuestSetup::Kind::template_vm) {
    simulator.administer("POST", vms + "/" + vm.id() + "/template");
  } else if (guest.kind == GuestSetup::Kind::running_vm) {
    simulator.administer("POST", vms + "/" + vm.id() + "/status/start");
  }
}

}  // namespace

Simulator::Simulator(const ClusterSetup& setup, const Clock& clock, PowerOn power_on, Fetch fetch)
    : cluster_(new Cluster{setup, clock, std::move(power_on), std::move(fetch)}) {
  if (setup.major != 8 && setup.major != 9) throw Error("the lab has only Proxmox VE 8 and 9");
  if (setup.hosts.empty()) throw Error("the lab's Proxmox needs a host");
  Cluster& cluster = *cluster_;
  for (const HostSetup& host : setup.hosts) cluster.hosts.push_back({host, true, clock.elapsed()});
  cluster.access.load(setup);
  for (const StorageSetup& storage : setup.storages) add_storage(cluster, storage);
  for (const FileSetup& file : setup.files) add_file(cluster, file);
  for (const GuestSetup& guest : setup.guests) add_guest(*this, cluster, guest);
  cluster.running_tasks.clear();
  cluster.tasks.clear();
  take_samples(cluster);
}

Simulator::~Simulator() = default;

HttpResponse Simulator::handle(const std::string& connected_host, const HttpRequest& request) {
  if (!known_host(*cluster_, connected_host).is_up) {
    throw TransportError(TransportError::Cause::unreachable,
                         "cannot connect to " + connected_host + ": No route to host");
  }
  return serve(*cluster_, connected_host, request);
}

void Simulator::tick() {
  Cluster& cluster = *cluster_;
  for (auto& [vmid, vm] : cluster.vms) {
    if (!vm.is_running() || !vm.pause.empty()) continue;
    vm.guest->tick();
    if (vm.guest->has_powered_off()) vm.guest.reset();
  }
  run_ha_manager(cluster);
  run_replication(cluster);
  run_tasks(cluster);
  if (!cluster.faults.sampler_stalled &&
      cluster.clock.elapsed() - cluster.sampled_at >= durations::sample_interval) {
    take_samples(cluster);
  }
}

Value Simulator::administer(const std::string& method, const std::string& path,
                            const Parameters& parameters) {
  // `pvecm delnode` is for an administrator alone, so clients have no such route.
  if (const std::string hosts = "/cluster/config/nodes/";
      method == "DELETE" && path.starts_with(hosts)) {
    remove_host(*cluster_, path.substr(hosts.size()));
    return {};
  }
  Cluster& cluster = *cluster_;
  const std::string action = method + " " + path + ": ";
  const auto host = std::ranges::find_if(cluster.hosts, &Host::is_up);
  if (host == cluster.hosts.end()) throw Error(action + "every host is down");
  Call call{.cluster = cluster,
            .user = root_user,
            .connected_host = host->name,
            .node = host->name,
            .parameters = {parameters.begin(), parameters.end()},
            .is_by_hand = true};
  const std::size_t first_task = cluster.tasks.size();
  Value data;
  try {
    data = dispatch(call, method, path);
  } catch (const ApiError& error) {
    throw Error(action + error.full_text());
  }
  // Each round may start a further task, as a create with `start` does.
  for (std::size_t index = first_task; index < cluster.tasks.size(); ++index) {
    run_tasks(cluster, true);
    if (cluster.tasks[index].has_failed()) throw Error(action + cluster.tasks[index].exit_status);
  }
  return data;
}

Faults& Simulator::faults() { return cluster_->faults; }

void Simulator::set_host_up(const std::string& host, bool up) {
  Cluster& cluster = *cluster_;
  // One that was removed never comes back.
  if (up && cluster.find_host(host) == nullptr) return;
  Host& changed = known_host(cluster, host);
  if (std::exchange(changed.is_up, up) == up) return;
  changed.changed_at = cluster.clock.elapsed();
  if (!up) kill_tasks(cluster, host);
  for (auto& [vmid, vm] : cluster.vms) {
    if (vm.host != host) continue;
    vm.guest.reset();
    if (!up || value_or(vm.config, "onboot") != "1" || vm.is_template()) continue;
    // A host that comes up waits for quorum before it starts its guests.
    spawn_start(daemon_call(cluster, vm));
    cluster.tasks.back().work.is_ready = [&cluster](Task&) { return cluster.has_quorum(); };
  }
  run_tasks(cluster, true);
}

void Simulator::relocate(int vmid, const std::string& host) {
  Cluster& cluster = *cluster_;
  Vm& vm = known_vm(cluster, vmid);
  if (!known_host(cluster, host).is_up) throw Error("host " + host + " is down");
  const bool restarts = vm.is_running() || !cluster.is_up(vm.host);
  vm.guest.reset();
  move_vm(cluster, vm, host);
  if (!restarts || vm.is_template()) return;
  spawn_start(daemon_call(cluster, vm));
  run_tasks(cluster, true);
}

void Simulator::pause(int vmid, const std::string& state) {
  Vm& vm = known_vm(*cluster_, vmid);
  vm.pause = state;
  refresh_hardware(*cluster_, vm);
}

void Simulator::set_config_lock(int vmid, const std::string& lock) {
  Settings& config = known_vm(*cluster_, vmid).config;
  config["lock"] = lock;
  if (lock.empty()) config.erase("lock");
}

void Simulator::set_config(int vmid, const std::string& key, const std::string& value) {
  known_vm(*cluster_, vmid).config[key] = value;
}

void Simulator::set_token_secret(const std::string& token, const std::string& secret) {
  cluster_->access.tokens.at(token).secret = secret;
}

}  // namespace slipway::lab::proxmox
