#pragma once

#include <memory>
#include <optional>
#include <string>

#include "autoscaler/provider_context.hpp"
#include "machine/vm/media.hpp"
#include "machine/vm/vm_resource.hpp"

namespace slipway::autoscaler {

/// Takes one placed instance to where its record says, a move at a time. All that it holds can be
/// found out again, so it may be dropped between any two steps. One thread at a time.
class Job final : private vm::Journal {
 public:
  Job(std::shared_ptr<ProviderContext> context, const Instance& instance);

  /// Makes the next move. Returns when to come back, or nullopt while there is nothing to do.
  std::optional<Duration> step();
  /// Whether it is waiting for a task of Proxmox's.
  [[nodiscard]] bool has_task() const { return !vm_.record().task.empty(); }
  [[nodiscard]] const ProviderContext& context() const { return *context_; }

 private:
  using Next = std::optional<Duration>;

  void note(const vm::VmRecord& /*record*/) override {}
  void commit(const vm::VmRecord& record) override;

  Next advance(const Instance& instance);
  Next after_error(const Instance& instance, const Error& error);
  Next build(const Instance& instance);
  Next start_over(const Instance& instance);
  Next await_node(const Instance& instance);
  std::optional<engine::Waiting> lasting_standstill();
  void configure(const Instance& instance);
  /// Under DHCP it asks the guest agent. False while there is none.
  bool learn_address();
  Next finish_joining(const Instance& instance, const kube::Node& node);
  Next check_on(const Instance& instance);
  Next dismantle(const Instance& instance);

  bool is_detaching();
  /// Throws while the VM cannot be seen.
  void look();
  /// nullopt once it is done; a failure is thrown.
  Next pace(const engine::Outcome& outcome);
  std::optional<kube::Node> own_node();
  void reach(Stage stage, const std::string& message);
  [[nodiscard]] Secret config_for(const Instance& instance) const;

  std::shared_ptr<ProviderContext> context_;
  std::string name_;
  /// Null once the pool is gone, or has changed since the instance was placed.
  const PoolSettings* pool_;
  fleet::Node node_;
  vm::Inventory inventory_;
  vm::Vm vm_;
  std::unique_ptr<vm::SeedUpload> seed_upload_;
  std::unique_ptr<vm::VmResource> builder_;

  /// What the job is waiting for, and since when.
  std::string awaited_;
  Duration awaited_since_{};
  Duration looked_at_{};
  bool is_halted_ = false;
  std::optional<Duration> detaching_since_;
  std::string last_seen_;
  int errors_ = 0;
  bool has_sent_config_ = false;
};

}  // namespace slipway::autoscaler
