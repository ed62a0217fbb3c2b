#include "autoscaler/ledger.hpp"

#include <fmt/core.h>

#include "autoscaler/settings.hpp"
#include "base/text.hpp"

namespace slipway::autoscaler {
namespace {

/// Shorter than the lease, so that a holder stands down before another may begin.
constexpr Duration tenure = 12s;
constexpr int write_attempts = 4;

LedgerError missing_object(const char* kind) {
  return LedgerError(
      fmt::format("the {} {}/{} does not exist", kind, object_namespace, object_name),
      "run `slipway apply`");
}

}  // namespace

/// The right to read and write the record, which one thread has at a time.
class Ledger::Turn {
 public:
  enum class Rank { urgent, background };

  Turn(Ledger& ledger, Rank rank) : ledger_(ledger) {
    const int urgency = rank == Rank::urgent ? 1 : 0;
    std::unique_lock lock(ledger.turn_mutex_);
    ledger.urgent_waiters_ += urgency;
    ledger.turn_ended_.wait(lock, [&] {
      return !ledger.is_turn_taken_ && (rank == Rank::urgent || ledger.urgent_waiters_ == 0);
    });
    ledger.urgent_waiters_ -= urgency;
    ledger.is_turn_taken_ = true;
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() {
    const std::lock_guard lock(ledger_.turn_mutex_);
    ledger_.is_turn_taken_ = false;
    ledger_.turn_ended_.notify_all();
  }

 private:
  Ledger& ledger_;
};

Ledger::Ledger(kube::Client& kube, const Clock& clock, std::string identity)
    : kube_(kube), clock_(clock), identity_(std::move(identity)) {}

void Ledger::keep() {
  const Duration started_at = clock_.elapsed();
  renew_lease();
  const Turn turn(*this, Turn::Rank::urgent);
  const Record current = read();
  if (current.holder == identity_) {
    publish(current);
  } else {
    held_until_ = Duration::min();
    Record taken = current;
    taken.holder = identity_;
    if (!store(current, std::move(taken))) throw LedgerError("the record is still being written");
    ++term_;
  }
  held_until_ = started_at + tenure;
}

void Ledger::renew_lease() {
  const auto lease = kube_.get(object_path("leases"));
  if (!lease) throw missing_object("Lease");
  const std::string& version = (*lease)["metadata"]["resourceVersion"].text();
  if (version != seen_lease_) {
    seen_lease_ = version;
    seen_at_ = clock_.elapsed();
  }
  const std::string& holder = (*lease)["spec"]["holderIdentity"].text();
  if (!holder.empty() && holder != identity_ && clock_.elapsed() - seen_at_ < lease_duration) {
    held_until_ = Duration::min();
    throw LedgerError(printable(holder) + " holds the lease");
  }
  Value patch;
  patch.at("metadata").set("resourceVersion", version);
  patch.at("spec")
      .set("holderIdentity", identity_)
      .set("leaseDurationSeconds", lease_duration / 1s)
      // A MicroTime, which must have six digits.
      .set("renewTime", replace_all(format_time(clock_.now()), "Z", ".000000Z"));
  kube_.patch(object_path("leases"), patch);
}

void Ledger::release() {
  held_until_ = Duration::min();
  const auto lease = kube_.get(object_path("leases"));
  if (!lease || (*lease)["spec"]["holderIdentity"].text() != identity_) return;
  Value patch;
  patch.at("metadata").set("resourceVersion", (*lease)["metadata"]["resourceVersion"]);
  patch.at("spec").set("holderIdentity", nullptr);
  kube_.patch(object_path("leases"), patch);
}

std::shared_ptr<const Record> Ledger::snapshot() const {
  const std::lock_guard lock(snapshot_mutex_);
  return record_;
}

void Ledger::commit(const std::function<void(Record&)>& change) {
  const Turn turn(*this, Turn::Rank::background);
  write(change);
}

void Ledger::commit_first(const std::function<void(Record&)>& change) {
  const Turn turn(*this, Turn::Rank::urgent);
  write(change);
}

void Ledger::write(const std::function<void(Record&)>& change) {
  for (int attempt = 0; attempt < write_attempts; ++attempt) {
    if (attempt > 0) publish(read());
    const auto before = snapshot();
    if (before->holder != identity_) held_until_ = Duration::min();
    if (!is_held()) throw LedgerError("this provider does not hold the lease");
    if (before->orders.is_stopped) throw LedgerError("slipway has stopped the provider");
    Record after = *before;
    change(after);
    if (store(*before, std::move(after))) return;
  }
  throw LedgerError("something else keeps writing to the record");
}

Record Ledger::read() {
  std::optional<Record> record;
  try {
    record = read_record(kube_, *snapshot());
  } catch (const Error& error) {
    throw LedgerError(error.what(), error.hint());
  }
  if (!record) throw missing_object("ConfigMap");
  return std::move(*record);
}

bool Ledger::store(const Record& before, Record after) {
  try {
    const auto version = write_record(kube_, before, after);
    if (!version) return false;
    after.version = *version;
  } catch (const Error& error) {
    // It may have been stored all the same, in which case the next write conflicts and reads it.
    throw LedgerError(fmt::format("cannot write the record: {}", error.what()), error.hint());
  }
  publish(std::move(after));
  return true;
}

void Ledger::publish(Record record) {
  auto shared = std::make_shared<const Record>(std::move(record));
  const std::lock_guard lock(snapshot_mutex_);
  record_ = std::move(shared);
}

}  // namespace slipway::autoscaler
