#pragma once

#include <functional>
#include <optional>
#include <string>

#include "engine/resource.hpp"
#include "resources/vm/hardware_diff.hpp"
#include "resources/vm/inventory.hpp"
#include "resources/vm/journal.hpp"
#include "resources/vm/task_watch.hpp"

namespace slipway::vm {

struct RemovalTerms {
  /// Only with consent to data loss.
  bool takes_snapshots = false;
  /// A successor gets the VMID, and with it the place in backup jobs.
  bool keeps_vmid = false;
};

/// One node's VM: what was last seen of it, and the moves that change it. The resources of that
/// node share it and take turns. Every move acts on the latest observe(), which is where ownership
/// is checked, and is made only when unsettled() gives nothing.
class Vm {
 public:
  enum class State {
    unknown,
    absent,
    /// Its VMID now belongs to someone else.
    foreign,
    /// Our create is running.
    building,
    ours,
  };

  Vm(Inventory& inventory, Journal& journal, Owner owner, VmRecord record);

  engine::Observation observe();
  /// For a plan or a status: a failure to look leaves the VM unknown, and does not throw.
  void survey();
  [[nodiscard]] const engine::Observation& last_observation() const { return observation_; }
  [[nodiscard]] State state() const { return state_; }
  [[nodiscard]] bool is_gone() const { return state_ == State::absent || state_ == State::foreign; }
  [[nodiscard]] bool is_running() const { return state_ == State::ours && status_.is_running; }
  [[nodiscard]] bool is_stopped() const { return state_ == State::ours && !status_.is_running; }
  /// It counts as running, though its guest does not.
  [[nodiscard]] bool is_paused() const { return is_running() && !status_.pause.empty(); }
  [[nodiscard]] bool is_ha_managed() const { return status_.is_ha_managed; }
  [[nodiscard]] const proxmox::VmConfig& config() const { return config_; }
  /// Who has the VMID, when it is foreign.
  [[nodiscard]] const std::string& holder() const { return holder_; }
  [[nodiscard]] const VmRecord& record() const { return record_; }
  [[nodiscard]] Inventory& inventory() const { return inventory_; }
  [[nodiscard]] proxmox::Api& api() const { return inventory_.api(); }
  /// As in "VM 101 on pve1".
  [[nodiscard]] std::string label() const;
  /// As in "VM 101 on pve1 is running".
  [[nodiscard]] std::string condition() const;
  /// What takes the place of a wait for the guest while that is not running: one that soon ends.
  [[nodiscard]] std::optional<engine::Waiting> standstill() const;
  /// Their names, read now.
  [[nodiscard]] std::vector<std::string> snapshots() const;

  void note(const std::function<void(VmRecord&)>& change);
  void commit(const std::function<void(VmRecord&)>& change = [](VmRecord& /*unchanged*/) {});
  /// With nothing left to change, what the file no longer names stops being slipway's.
  void settle(const Spec& spec);
  /// Until begin_anew(), only its removal has anything to say of this VM.
  void condemn() { is_condemned_ = true; }
  [[nodiscard]] bool is_condemned() const { return is_condemned_; }
  /// Starts over with a record for a VM that is yet to be made.
  void begin_anew(VmRecord record);

  /// A task to wait for, a task's failure, or a lock that someone else holds.
  std::optional<engine::Outcome> unsettled();
  engine::Waiting watch(proxmox::Upid task);
  std::string take_warnings() { return task_.take_warnings(); }

  engine::Outcome create(const Spec& spec, const std::string& image);
  /// Fails if the config has changed since it was observed.
  engine::Outcome adjust(const Spec& spec, const Adjustments& adjustments,
                         bool deletes_disks = false);
  engine::Outcome start();
  /// Asks the guest first, if `gently`, and gives it that long.
  engine::Outcome stop(bool gently, Duration patience = 3min);
  /// Why the VM must not be deleted.
  [[nodiscard]] std::optional<Error> objection_to_removal() const;
  /// The next move toward having neither the VM nor its first-boot ISO.
  engine::Outcome remove(bool gently, const RemovalTerms& terms = {});
  /// The next move toward having no install or first-boot ISO in a drive, and the latter deleted.
  engine::Outcome clear_media();
  [[nodiscard]] proxmox::VmApi calls() const { return {api(), record_.host, record_.vmid}; }

 private:
  engine::Observation look();
  engine::Observation look_further(const proxmox::ApiError& error);
  engine::Observation read_from(const std::string& host);
  engine::Observation judge_unmarked();
  engine::Observation found_foreign(const std::string& name, const std::string& host);
  engine::Outcome switch_power(bool on, const std::function<proxmox::Upid()>& call);
  engine::Outcome set_protection(bool on);
  engine::Outcome delete_seed();

  Inventory& inventory_;
  Journal& journal_;
  Owner owner_;
  VmRecord record_;
  TaskWatch task_;

  State state_ = State::unknown;
  engine::Observation observation_;
  proxmox::VmConfig config_;
  proxmox::VmStatus status_;
  std::string holder_;
  bool is_condemned_ = false;
  /// For deleting a disk, until the next start. After a crash, the next plan puts it back.
  bool has_lifted_protection_ = false;
  /// The power state last asked of Proxmox's HA stack, until it is seen.
  std::optional<bool> asked_power_;
};

/// Unless there are none, the change loses data, and a field names them.
void count_snapshots(engine::Change& change, const std::vector<std::string>& snapshots);
/// For a deletion that no one can consent to. nullopt if there are none.
std::optional<Error> objection_to_snapshots(const VmRecord& record,
                                            const std::vector<std::string>& snapshots);

}  // namespace slipway::vm
