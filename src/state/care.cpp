#include "state/care.hpp"

#include <deque>

#include <fmt/core.h>

#include "base/error.hpp"
#include "state/document.hpp"
#include "state/expiry.hpp"

namespace slipway::state {
namespace {

[[noreturn]] void throw_busy(Repository& repository, const std::string& name,
                             const std::optional<Lease>& lease) {
  throw Error(ErrorKind::locked,
              fmt::format("{} is in use by {}", repository.store().location(name),
                          lease ? lease->describe() : "another run"),
              "wait for that run to end, then run this command again");
}

bool opens(Repository& repository, const std::string& name) {
  try {
    repository.read(name);
    return true;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::transient) throw;
    return false;
  }
}

/// A document of either side of a migration. A cluster's is held under its lease throughout.
class Held {
 public:
  Held(Repository& repository, const Clock& clock, const std::string& name, const Holder& holder)
      : repository_(repository), name_(name) {
    if (name == shared_document) {
      data_ = repository.read(name).data;
    } else {
      data_ = document_.emplace(repository, clock, name, holder).get();
    }
  }

  [[nodiscard]] const Value& data() const { return data_; }
  [[nodiscard]] std::string location() const { return repository_.store().location(name_); }

  /// Stores the data, or removes the document for null, and lets go.
  void finish_with(const Value& data) {
    if (document_) {
      document_->edit([&](Value& stored) { stored = data; });
      document_->release();
    } else {
      repository_.update_shared([&](Value& stored) {
        if (stored != data_ && stored != data) throw_busy(repository_, name_, std::nullopt);
        stored = data;
      });
    }
    if (repository_.read(name_).data != data) throw_busy(repository_, name_, std::nullopt);
  }

  void keep_alive() {
    if (document_) document_->keep_alive();
  }

 private:
  Repository& repository_;
  std::string name_;
  std::optional<Document> document_;
  Value data_;
};

}  // namespace

std::optional<Lease> live_lease(Repository& repository, const Clock& clock,
                                const std::string& name) {
  auto lease = repository.read(name).lease;
  if (!lease) return std::nullopt;
  Store& store = repository.store();
  const bool is_live =
      store.has_process_locks() ? store.try_lock(name) == nullptr : is_in_force(lease, clock.now());
  return is_live ? lease : std::nullopt;
}

void break_lease(Repository& repository, const std::string& name, const Lease& lease) {
  if (repository.store().has_process_locks()) {
    throw Error(
        ErrorKind::locked,
        fmt::format("cluster {} is locked by {}, which is still running", name, lease.describe()),
        "stop that process; a local lock ends with it");
  }
  // A holder that is alive renews its lease, and may do so between our read and our write.
  constexpr int attempts = 5;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    Snapshot snapshot = repository.read(name);
    if (!snapshot.lease) return;
    if (snapshot.lease->describe() != lease.describe())
      throw_busy(repository, name, snapshot.lease);
    snapshot.lease.reset();
    if (snapshot.data.is_null() ? repository.store().remove(name, *snapshot.version)
                                : repository.write(name, snapshot).has_value()) {
      return;
    }
  }
  throw_busy(repository, name, lease);
}

std::vector<std::string> migrate(Repository& from, Repository& to, const Clock& clock,
                                 const Holder& holder, Overwrite overwrite) {
  if (const std::string place = from.store().location("*"); place == to.store().location("*")) {
    throw Error(ErrorKind::bad_input, fmt::format("{} is both the source and the target", place),
                "set `state` in the fleet file to the new place, and name the old one with --from");
  }
  std::vector<std::string> names = from.store().list();
  std::deque<Held> sources;
  std::deque<Held> targets;
  for (const std::string& name : names) {
    const Held& source = sources.emplace_back(from, clock, name, holder);
    const Held& target = targets.emplace_back(to, clock, name, holder);
    if (overwrite == Overwrite::allow || source.data().is_null() || target.data() == source.data())
      continue;
    const std::optional<bool> is_next = follows(from.store(), name, target.data());
    if (is_next == false) {
      throw Error(
          fmt::format("{} has changed since {} was rescued", target.location(), source.location()),
          "the copy is out of date: delete it, or add --replace to go back to it");
    }
    if (!is_next && !target.data().is_null()) {
      throw Error(
          fmt::format("{} exists and differs from {}", target.location(), source.location()),
          "nothing was moved; add --replace if the source is the one to keep");
    }
  }
  for (std::size_t index = 0; index < names.size(); ++index) {
    const Value& data = sources[index].data();
    targets[index].finish_with(data.is_null() ? targets[index].data() : data);
    for (Held& source : sources) source.keep_alive();
  }
  for (Held& source : sources) source.finish_with(nullptr);
  for (const std::string& name : names) forget_what_it_follows(from.store(), name);
  return names;
}

std::vector<std::string> rekey(Repository& with_old_key, Repository& with_new_key,
                               const Clock& clock) {
  Store& store = with_old_key.store();
  std::vector<std::string> names;
  std::vector<Snapshot> snapshots;
  std::vector<std::unique_ptr<Store::ProcessLock>> locks;
  // All are opened before any is written, so that a lock or damage leaves one key in use.
  for (const std::string& name : store.list()) {
    if (opens(with_new_key, name)) continue;
    const bool is_local = store.has_process_locks();
    if (is_local) locks.push_back(store.try_lock(name));
    Snapshot snapshot = with_old_key.read(name);
    if (is_local ? !locks.back() : is_in_force(snapshot.lease, clock.now())) {
      throw_busy(with_old_key, name, snapshot.lease);
    }
    snapshot.lease.reset();
    names.push_back(name);
    snapshots.push_back(std::move(snapshot));
  }
  for (std::size_t index = 0; index < names.size(); ++index) {
    if (!with_new_key.write(names[index], snapshots[index])) {
      throw_busy(with_old_key, names[index], std::nullopt);
    }
  }
  for (const std::string& name : store.list()) {
    if (!opens(with_new_key, name)) throw_busy(with_old_key, name, std::nullopt);
  }
  return names;
}

}  // namespace slipway::state
