#include "autoscaler/telemetry.hpp"

#include <utility>

#include <fmt/core.h>

#include "base/json.hpp"

namespace slipway::autoscaler {
namespace {

std::string metric_family(const std::string& name, const char* type,
                          const std::map<std::string, double>& series) {
  std::string text = fmt::format("# TYPE slipway_autoscaler_{} {}\n", name, type);
  for (const auto& [labels, value] : series) {
    text += fmt::format("slipway_autoscaler_{}{} {}\n", name,
                        labels.empty() ? "" : "{" + labels + "}", value);
  }
  return text;
}

}  // namespace

void Telemetry::log(Level level, const std::string& message, const Value& fields) {
  Value line = Value::map({{"time", format_time(clock_.now())},
                           {"level", level == Level::info ? "info" : "warning"},
                           {"message", message}});
  for (const Value::Entry& field : fields.entries()) line.set(field.key, field.value);
  const std::lock_guard lock(mutex_);
  sink_(to_json(line) + "\n");
}

void Telemetry::report(const std::string& subject, const Error* problem) {
  {
    const std::lock_guard lock(mutex_);
    if (problem == nullptr) return static_cast<void>(problems_.erase(subject));
    if (std::exchange(problems_[subject], problem->what()) == problem->what()) return;
  }
  Value fields = Value::map({{"subject", subject}});
  if (!problem->hint().empty()) fields.set("hint", problem->hint());
  log(Level::warning, problem->what(), fields);
}

void Telemetry::count(const std::string& metric, const std::string& labels, double amount) {
  const std::lock_guard lock(mutex_);
  counters_[metric][labels] += amount;
}

std::string Telemetry::metrics(const Settings* settings, const Record* record) const {
  const bool is_active = settings != nullptr && record != nullptr;
  std::map<std::string, std::map<std::string, double>> gauges;
  gauges["active"][""] = is_active ? 1 : 0;
  if (is_active) {
    const auto nodes = [&](const std::string& pool, std::string_view state) -> double& {
      return gauges["nodes"][fmt::format(R"(pool="{}",state="{}")", pool, state)];
    };
    for (const PoolSettings& each : settings->pools) {
      const fleet::Pool& pool = each.pool;
      const std::string labels = fmt::format(R"(pool="{}")", pool.name);
      gauges["pool_min"][labels] = pool.autoscale->min;
      gauges["pool_max"][labels] = pool.autoscale->max;
      gauges["pool_target"][labels] = static_cast<double>(record->members(pool.name).size());
      for (const char* state :
           {"wanted", "building", "booting", "registered", "joined", "failed", "leaving"}) {
        nodes(pool.name, state) = 0;
      }
    }
    for (const auto& [name, instance] : record->instances)
      ++nodes(instance->pool, condition_of(*instance));
  }
  std::string text;
  for (const auto& [name, series] : gauges) text += metric_family(name, "gauge", series);
  const std::lock_guard lock(mutex_);
  for (const auto& [name, series] : counters_) text += metric_family(name, "counter", series);
  return text;
}

Value log_fields(const Instance& instance) {
  Value fields = Value::map({{"node", instance.name}, {"pool", instance.pool}});
  if (instance.vm) fields.set("host", instance.vm->host).set("vmid", instance.vm->vmid);
  return fields;
}

std::string condition_of(const Instance& instance) {
  if (instance.is_leaving) return "leaving";
  return instance.failure ? "failed" : to_string(instance.stage);
}

}  // namespace slipway::autoscaler
