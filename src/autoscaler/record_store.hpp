#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "autoscaler/record.hpp"

namespace slipway::autoscaler {

/// A write was not stored, for a reason that has nothing to do with any one node.
class RecordError : public Error {
 public:
  explicit RecordError(const std::string& message, std::string hint = {})
      : Error(ErrorKind::transient, message, std::move(hint)) {}
};

/// The provider's hold on the record. The Lease decides whose turn it is. What keeps two from both
/// acting is that a new holder first writes its name into the record, after which no write of the
/// old one can succeed, and nothing is changed in Proxmox without a write just before.
/// Safe to use from any thread.
class RecordStore {
 public:
  static constexpr Duration lease_duration = 15s;

  RecordStore(kube::Client& kube, const Clock& clock, std::string identity);

  /// Takes or renews the lease, and reads what others have written. Throws with the reason when
  /// this process is not the holder.
  void keep();
  /// Lets another take over at once.
  void release();
  [[nodiscard]] bool is_held() const { return clock_.elapsed() < held_until_.load(); }
  /// Counts the times that it has taken the record over; what was known before each is stale.
  [[nodiscard]] int term() const { return term_; }

  /// Never waits for a write.
  [[nodiscard]] std::shared_ptr<const Record> snapshot() const;
  /// Returns once the change is stored. It may run more than once, each time on the latest record,
  /// and may throw to store nothing. Throws LedgerError.
  void commit(const std::function<void(Record&)>& change);
  /// The same, ahead of all that waits in commit(): for a change that a caller is waiting for.
  void commit_first(const std::function<void(Record&)>& change);

 private:
  class Turn;

  void write(const std::function<void(Record&)>& change);
  void renew_lease();
  Record read();
  void publish(Record record);
  bool store(const Record& before, Record after);

  kube::Client& kube_;
  const Clock& clock_;
  std::string identity_;
  std::atomic<Duration> held_until_{Duration::min()};
  std::atomic<int> term_ = 0;
  /// Another's lease is timed from when it was last seen to change, so clocks need not agree.
  std::string seen_lease_;
  Duration seen_at_{};

  std::mutex turn_mutex_;
  std::condition_variable turn_ended_;
  bool is_turn_taken_ = false;
  int urgent_waiters_ = 0;

  mutable std::mutex snapshot_mutex_;
  std::shared_ptr<const Record> record_ = std::make_shared<const Record>();
};

}  // namespace slipway::autoscaler
