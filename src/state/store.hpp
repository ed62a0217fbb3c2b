#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace slipway::state {

/// Follows a document's name in a file's or an object's.
inline constexpr std::string_view document_extension = ".state";

struct Stored {
  std::string bytes;
  /// Changes whenever the bytes do.
  std::string version;
};

/// Where sealed documents are kept. Safe to use from any thread.
class Store {
 public:
  /// Kept for as long as a lease is held, and let go by the system if the process dies.
  class ProcessLock {
   public:
    virtual ~ProcessLock() = default;
  };

  virtual ~Store() = default;

  /// For messages.
  [[nodiscard]] virtual std::string location(const std::string& name) const = 0;
  /// nullopt only when the document certainly does not exist.
  virtual std::optional<Stored> read(const std::string& name) = 0;
  /// Writes only if the document is still at `expected`, or still missing when that is nullopt.
  /// Returns the new version, or nullopt if someone else wrote first.
  virtual std::optional<std::string> write(const std::string& name, const std::string& bytes,
                                           const std::optional<std::string>& expected) = 0;
  /// False, with nothing removed, if the document is no longer at `expected`.
  virtual bool remove(const std::string& name, const std::string& expected) = 0;
  /// Sorted.
  virtual std::vector<std::string> list() = 0;

  /// Whether leases here end with their process. If not, they end by time.
  [[nodiscard]] virtual bool has_process_locks() const { return false; }
  /// Null if a live process holds it.
  virtual std::unique_ptr<ProcessLock> try_lock(const std::string& /*name*/) { return nullptr; }
};

}  // namespace slipway::state
