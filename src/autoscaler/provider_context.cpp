#include "autoscaler/provider_context.hpp"

#include <fmt/core.h>

#include "base/random.hpp"
#include "base/text.hpp"

namespace slipway::autoscaler {

void ProviderContext::add_instance(Record& record, const PoolSettings& pool,
                                   const std::string& replaces) const {
  // Letters only, so that it can never be the name of a fixed node, whatever the pool becomes.
  std::string name;
  while (name.empty() || record.find(name) != nullptr) {
    name = fmt::format("{}-{}-{}", settings.vms.cluster, pool.pool.name,
                       random_text(5, "bcdfghjklmnpqrstvwxz"));
  }
  record.put({.name = name,
              .pool = pool.pool.name,
              .generation = pool.generation,
              .since = now(),
              .memory = pool.pool.machine.memory,
              .replaces = replaces});
}

void ProviderContext::fail(const std::vector<std::string>& names, Failure failure) {
  failure.message = printable(failure.message, 400);
  std::vector<Instance> failed;
  store.commit([&](Record& record) {
    failed.clear();
    for (const std::string& name : names) {
      record.edit(name, [&](Instance& instance) {
        if (instance.is_leaving || instance.failure) return;
        instance.failure = record.failures[instance.pool] = failure;
        instance.since = now();
        failed.push_back(instance);
      });
    }
  });
  for (const Instance& instance : failed) {
    telemetry.log(Level::warning, failure.message, log_fields(instance).set("code", failure.code));
    telemetry.count("failures_total",
                    fmt::format(R"(pool="{}",code="{}")", instance.pool, failure.code));
  }
}

}  // namespace slipway::autoscaler
