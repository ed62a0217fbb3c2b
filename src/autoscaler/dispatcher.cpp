#include "autoscaler/dispatcher.hpp"

#include <algorithm>
#include <utility>

#include "autoscaler/data_guard.hpp"
#include "autoscaler/marked_vms.hpp"
#include "autoscaler/seeds.hpp"

namespace slipway::autoscaler {
namespace {

/// A storage's lock times out under more allocations than this.
constexpr int turns_per_host = 2;
constexpr Duration audit_period = 1min;
/// It lists a storage on every host.
constexpr Duration seed_audit_period = 10min;
/// For when no cluster-autoscaler comes to delete it.
constexpr Duration failure_lifetime = 30min;
/// Proxmox has been out of reach for so long that the request is better reported as failed.
constexpr Duration placement_deadline = 5min;

bool loads_its_host(const Instance& instance) {
  return instance.stage == Stage::building || instance.failure || instance.is_leaving;
}

std::size_t count_unplaced(const Record& record) {
  return static_cast<std::size_t>(std::ranges::count_if(
      record.instances, [](const auto& entry) { return awaits_placement(*entry.second); }));
}

/// Takes back VMs that the record has lost, as after a restore of etcd. False if there may be more.
bool adopt_marked_vms(ProviderContext& context, const proxmox::Listing& listing,
                      const Record& record) {
  std::set<int> known;
  for (const auto& [name, instance] : record.instances) {
    if (instance->vm) known.insert(instance->vm->vmid);
  }
  std::map<std::string, int> disk_counts;
  for (const PoolSettings& pool : context.settings.pools)
    disk_counts[pool.pool.name] = 1 + static_cast<int>(pool.pool.machine.disks.size());
  MarkedVms marked = find_marked_vms(context.proxmox, listing, context.settings.owner(),
                                     context.settings.allotment, disk_counts,
                                     [&](int vmid) { return known.contains(vmid); });
  for (Instance& instance : marked.found) {
    const auto node = kube::get_node(context.kube, instance.name);
    instance.is_leaving = !node || node->machine_uuid != instance.vm->uuid;
    instance.since = context.now();
    bool is_new = false;
    context.store.commit([&](Record& latest) {
      const Instance* present = latest.find(instance.name);
      is_new = present == nullptr || !present->vm;
      if (is_new) latest.put(instance);
    });
    if (!is_new) continue;
    context.telemetry.log(Level::warning,
                          instance.is_leaving
                              ? "its VM was not in the record and has no Node, so it goes"
                              : "its VM was not in the record, and is taken back",
                          log_fields(instance));
  }
  return marked.doubts.empty();
}

void delete_lost_seeds(ProviderContext& context, vm::Inventory& inventory) {
  const Settings& settings = context.settings;
  for (const proxmox::StoredFile& seed :
       find_seeds(inventory, settings.cluster_id, settings.vms.site.image_storage)) {
    // An ISO is recorded before it is uploaded, so a record from after the listing knows each.
    const auto is_known_to = [&](const Record& record) {
      return std::ranges::any_of(record.instances, [&](const auto& entry) {
        const auto& vm = entry.second->vm;
        return vm && vm->seed && vm->seed->name == seed.name;
      });
    };
    if (is_known_to(*context.store.snapshot())) continue;
    bool is_known = true;
    context.store.commit([&](const Record& latest) { is_known = is_known_to(latest); });
    if (is_known) continue;
    proxmox::delete_file(context.proxmox, seed);
    context.telemetry.log(Level::warning, seed.volume() + " was not in the record, so it goes",
                          Value::map({{"host", seed.host}}));
  }
}

/// Those that failed long ago, and those that were never placed and have no pool any more.
void drop_forgotten(ProviderContext& context, const Record& record) {
  for (const auto& entry : record.instances) {
    const Instance& instance = *entry.second;
    const bool is_stale =
        instance.failure ? context.now() - instance.since > failure_lifetime
                         : !instance.vm && context.settings.find_pool(instance.pool) == nullptr;
    if (!is_stale || instance.is_leaving) continue;
    context.store.commit([&](Record& latest) { latest.dismiss(instance.name); });
  }
}

}  // namespace

bool Dispatcher::work(const std::shared_ptr<ProviderContext>& context, int term) {
  Task task;
  {
    const std::lock_guard lock(mutex_);
    if (term != term_) {
      const auto is_busy = [](const auto& entry) { return entry.second.is_busy; };
      if (placing_.is_busy || auditing_.is_busy || std::ranges::any_of(slots_, is_busy))
        return false;
      term_ = term;
      slots_.clear();
      placing_ = auditing_ = {};
      seeds_due_ = Duration::min();
    }
    task = next_task(context);
  }
  if (!task) return false;
  // There may be more that is due.
  nudge();
  task();
  return true;
}

void Dispatcher::rest(Duration longest) {
  std::unique_lock lock(mutex_);
  nudged_.wait_for(lock, longest, [&] { return is_nudged_; });
  is_nudged_ = false;
}

void Dispatcher::nudge() {
  const std::lock_guard lock(mutex_);
  is_nudged_ = true;
  nudged_.notify_one();
}

Dispatcher::Task Dispatcher::next_task(const std::shared_ptr<ProviderContext>& context) {
  const auto record = context->store.snapshot();
  const Duration now = clock_.elapsed();
  // These two take turns, so that a lost VM's address is known before any is given out.
  if (!placing_.is_busy && !auditing_.is_busy) {
    if (auditing_.due <= now)
      return start_chore(auditing_, "audit", *context, [this, context] { return audit(*context); });
    if (placing_.due <= now && count_unplaced(*record) > 0)
      return start_chore(placing_, "placement", *context,
                         [this, context] { return place(*context); });
  }
  return next_job(context, *record);
}

Dispatcher::Task Dispatcher::next_job(const std::shared_ptr<ProviderContext>& context,
                                      const Record& record) {
  std::erase_if(slots_, [&](const auto& entry) {
    return !entry.second.is_busy && record.find(entry.first) == nullptr;
  });
  std::map<std::string, int> turns;
  for (const auto& [name, slot] : slots_) ++turns[slot.turn_on];
  const Duration now = clock_.elapsed();
  const Instance* next = nullptr;
  // Waiting for a boot can block on a silent address, so other work goes first.
  const auto rank = [&](const Instance& instance) {
    return std::pair(!loads_its_host(instance), *slots_[instance.name].due);
  };
  for (const auto& [name, instance] : record.instances) {
    if (!instance->vm) continue;
    Slot& slot = slots_[name];
    if (slot.is_busy) continue;
    if (const std::string condition = condition_of(*instance); condition != slot.condition) {
      slot.condition = condition;
      slot.due = condition == to_string(Stage::joined) ? std::nullopt : std::optional(now);
    }
    if (!loads_its_host(*instance) && !slot.turn_on.empty())
      --turns[std::exchange(slot.turn_on, {})];
    if (!slot.due || *slot.due > now) continue;
    if (loads_its_host(*instance) && slot.turn_on.empty() &&
        turns[instance->vm->host] >= turns_per_host)
      continue;
    if (next == nullptr || rank(*instance) < rank(*next)) next = instance.get();
  }
  if (next == nullptr) return {};
  Slot& slot = slots_[next->name];
  if (loads_its_host(*next)) slot.turn_on = next->vm->host;
  if (!slot.job || &slot.job->context() != context.get())
    slot.job = std::make_shared<Job>(context, *next);
  slot.is_busy = true;
  return
      [this, name = next->name, job = slot.job, context] { step(name, *job, context->telemetry); };
}

void Dispatcher::step(const std::string& name, Job& job, Telemetry& telemetry) {
  std::optional<Duration> wait = 30s;
  try {
    wait = job.step();
  } catch (const std::exception& fault) {
    const Error error(std::string("internal error: ") + fault.what(), "please report this");
    telemetry.report(name, &error);
  }
  const std::lock_guard lock(mutex_);
  Slot& slot = slots_.at(name);
  slot.is_busy = false;
  slot.due = wait ? std::optional(clock_.elapsed() + *wait) : std::nullopt;
  if (!wait) slot.job.reset();
  // One that is stuck, as on a VM that someone has protected, must not keep others waiting.
  if (!wait || !job.has_task()) slot.turn_on.clear();
}

Dispatcher::Task Dispatcher::start_chore(Chore& chore, const char* name, ProviderContext& context,
                                         std::function<Duration()> run) {
  chore.is_busy = true;
  return [this, &chore, name, &telemetry = context.telemetry, run = std::move(run)] {
    Duration wait = 5s;
    try {
      wait = run();
      telemetry.report(name, nullptr);
    } catch (const Error& error) {
      telemetry.report(name, &error);
    } catch (const std::exception& fault) {
      const Error error(std::string("internal error: ") + fault.what(), "please report this");
      telemetry.report(name, &error);
    }
    const std::lock_guard lock(mutex_);
    chore = {false, clock_.elapsed() + wait};
  };
}

Duration Dispatcher::place(ProviderContext& context) {
  const auto before = context.store.snapshot();
  try {
    placer_.place(context);
  } catch (const RecordError&) {
    throw;
  } catch (const Error& error) {
    std::vector<std::string> overdue;
    for (const auto& [name, instance] : before->instances) {
      if (awaits_placement(*instance) && (error.kind() != ErrorKind::transient ||
                                          context.now() - instance->since > placement_deadline)) {
        overdue.push_back(name);
      }
    }
    if (overdue.empty()) throw;
    context.fail(overdue, {"CreateFailed", error.what()});
  }
  return context.store.snapshot()->version == before->version ? 2s : 0s;
}

Duration Dispatcher::audit(ProviderContext& context) {
  const auto record = context.store.snapshot();
  drop_forgotten(context, *record);
  vm::Inventory inventory(context.proxmox);
  const auto listing = inventory.listing();
  const bool knows_every_vm = adopt_marked_vms(context, *listing, *record);
  if (knows_every_vm && context.settings.vms.boots_with_iso() && seeds_due_ <= clock_.elapsed()) {
    // First, so that a storage that fails does not keep the rest of the audit from ever running.
    seeds_due_ = clock_.elapsed() + seed_audit_period;
    delete_lost_seeds(context, inventory);
  }
  try {
    mark_nodes_with_data(context, *record);
    context.telemetry.report("volumes", nullptr);
  } catch (const Error& error) {
    context.telemetry.report("volumes", &error);
  }
  const std::lock_guard lock(mutex_);
  for (const auto& [name, instance] : record->instances) {
    const auto slot = slots_.find(name);
    if (!instance->vm || slot == slots_.end() || slot->second.due) continue;
    // A joined one whose VM seems gone, or a failed one whose create arrived after it was given up.
    const proxmox::Guest* guest = listing->find_guest(instance->vm->vmid);
    const bool is_listed = guest != nullptr && guest->name == name;
    if (is_listed == instance->failure.has_value()) slot->second.due = clock_.elapsed();
  }
  return audit_period;
}

}  // namespace slipway::autoscaler
