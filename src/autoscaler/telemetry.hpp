#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>

#include "autoscaler/record.hpp"
#include "autoscaler/settings.hpp"

namespace slipway::autoscaler {

enum class Level { info, warning };

/// The provider's log and counters. Safe to use from any thread.
class Telemetry {
 public:
  /// The sink gets one JSON object a line.
  Telemetry(const Clock& clock, std::function<void(const std::string&)> sink)
      : clock_(clock), sink_(std::move(sink)) {}

  void log(Level level, const std::string& message, const Value& fields = {});
  /// Logs a standing problem when it begins or changes. With none, the subject is well again.
  void report(const std::string& subject, const Error* problem);
  /// `labels` is as in `pool="a",code="b"`.
  void count(const std::string& metric, const std::string& labels, double amount = 1);
  /// Prometheus's text format. Pools are left out unless both pointers are set.
  [[nodiscard]] std::string metrics(const Settings* settings, const Record* record) const;

 private:
  const Clock& clock_;
  std::function<void(const std::string&)> sink_;
  mutable std::mutex mutex_;
  std::map<std::string, std::string> problems_;
  std::map<std::string, std::map<std::string, double>> counters_;
};

/// Its node and pool and, once it has them, its host and VMID.
Value log_fields(const Instance& instance);
/// One word for where an instance stands: its stage, "failed" or "leaving".
std::string condition_of(const Instance& instance);

}  // namespace slipway::autoscaler
