#include "autoscaler/record_store.hpp"

#include <fmt/core.h>

#include "autoscaler/settings.hpp"
#include "base/text.hpp"

namespace slipway::autoscaler {
namespace {

/// Shorter than the lease, so that a holder stands down before another may begin.
constexpr Duration tenure = 12s;
constexpr int write_attempts = 4;

RecordError missing_object(const char* kind) {
  return RecordError(
      fmt::format("the {} {}/{} does not exist", kind, object_namespace, object_name),
      "run `slipway apply`");
}

}  // namespace

/// The right to read and write the record, which one thread has at a time.
class RecordStore::Turn {
 public:
  enum class Rank { urgent, background };

  Turn(RecordStore& store, Rank rank) : store_(store) {
    const int urgency = rank == Rank::urgent ? 1 : 0;
    std::unique_lock lock(store.turn_mutex_);
    store.urgent_waiters_ += urgency;
    store.turn_ended_.wait(lock, [&] {
      return !store.is_turn_taken_ && (rank == Rank::urgent || store.urgent_waiters_ == 0);
    });
    store.urgent_waiters_ -= urgency;
    store.is_turn_taken_ = true;
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() {
    const std::lock_guard lock(store_.turn_mutex_);
    store_.is_turn_taken_ = false;
    store_.turn_ended_.notify_all();
  }

 private:
  RecordStore& store_;
};

RecordStore::RecordStore(kube::Client& kube, const Clock& clock, std::string identity)
    : kube_(kube), clock_(clock), identity_(std::move(identity)) {}

void RecordStore::keep() {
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
    if (!store(current, std::move(taken))) throw RecordError("the record is still being written");
    ++term_;
  }
  held_until_ = started_at + tenure;
}

void RecordStore::renew_lease() {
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
    throw RecordError(printable(holder) + " holds the lease");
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

void RecordStore::release() {
  held_until_ = Duration::min();
  const auto lease = kube_.get(object_path("leases"));
  if (!lease || (*lease)["spec"]["holderIdentity"].text() != identity_) return;
  Value patch;
  patch.at("metadata").set("resourceVersion", (*lease)["metadata"]["resourceVersion"]);
  patch.at("spec").set("holderIdentity", nullptr);
  kube_.patch(object_path("leases"), patch);
}

std::shared_ptr<const Record> RecordStore::snapshot() const {
  const std::lock_guard lock(snapshot_mutex_);
  return record_;
}

void RecordStore::commit(const std::function<void(Record&)>& change) {
  const Turn turn(*this, Turn::Rank::background);
  write(change);
}

void RecordStore::commit_first(const std::function<void(Record&)>& change) {
  const Turn turn(*this, Turn::Rank::urgent);
  write(change);
}

void RecordStore::write(const std::function<void(Record&)>& change) {
  for (int attempt = 0; attempt < write_attempts; ++attempt) {
    if (attempt > 0) publish(read());
    const auto before = snapshot();
    if (before->holder != identity_) held_until_ = Duration::min();
    if (!is_held()) throw RecordError("this provider does not hold the lease");
    if (before->orders.is_stopped) throw RecordError("slipway has stopped the provider");
    Record after = *before;
    change(after);
    if (store(*before, std::move(after))) return;
  }
  throw RecordError("something else keeps writing to the record");
}

Record RecordStore::read() {
  std::optional<Record> record;
  try {
    record = read_record(kube_, *snapshot());
  } catch (const Error& error) {
    throw RecordError(error.what(), error.hint());
  }
  if (!record) throw missing_object("ConfigMap");
  return std::move(*record);
}

bool RecordStore::store(const Record& before, Record after) {
  try {
    const auto version = write_record(kube_, before, after);
    if (!version) return false;
    after.version = *version;
  } catch (const Error& error) {
    // It may have been stored all the same, in which case the next write conflicts and reads it.
    throw RecordError(fmt::format("cannot write the record: {}", error.what()), error.hint());
  }
  publish(std::move(after));
  return true;
}

void RecordStore::publish(Record record) {
  auto shared = std::make_shared<const Record>(std::move(record));
  const std::lock_guard lock(snapshot_mutex_);
  record_ = std::move(shared);
}

}  // namespace slipway::autoscaler
