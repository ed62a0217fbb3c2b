#include "autoscaler/provider.hpp"

#include <fmt/core.h>

#include "autoscaler/calls.hpp"
#include "base/encoding.hpp"

namespace slipway::autoscaler {

Provider::Provider(const node::Outside& outside, kube::Client& kube, Telemetry& telemetry,
                   std::string identity)
    : outside_(outside),
      kube_(kube),
      telemetry_(telemetry),
      store_(kube, outside.clock, std::move(identity)),
      dispatcher_(outside.clock),
      kept_at_(outside.clock.elapsed()) {}

void Provider::keep() {
  const int term = store_.term();
  try {
    read_settings();
    store_.keep();
    if (store_.term() != term) {
      telemetry_.log(Level::info, "this provider holds the lease",
                     Value::map({{"nodes", store_.snapshot()->instances.size()}}));
    }
    if (const auto current = active_context()) acknowledge(*current);
    telemetry_.report("provider", nullptr);
  } catch (const Error& error) {
    telemetry_.report("provider", &error);
    const std::lock_guard lock(mutex_);
    trouble_ = error.what();
  }
  kept_at_ = outside_.clock.elapsed();
  dispatcher_.nudge();
}

void Provider::read_settings() {
  const auto secret = kube_.get(object_path("secrets"));
  if (!secret) {
    throw Error(fmt::format("the Secret {}/{} does not exist", object_namespace, object_name),
                "run `slipway apply`");
  }
  const Secret text(base64_decode((*secret)["data"][settings_key].text()).value_or(""));
  if (const auto current = context(); current && current->digest == digest_of_settings(text))
    return;
  auto fresh = std::make_shared<ProviderContext>(outside_, kube_, store_, telemetry_, text);
  telemetry_.log(Level::info, "settings are loaded",
                 Value::map({{"cluster", fresh->settings.vms.cluster},
                             {"pools", fresh->settings.pools.size()},
                             {"digest", fresh->digest}}));
  const std::lock_guard lock(mutex_);
  context_ = std::move(fresh);
}

/// Says which settings are in force, and carries out the orders that are new, in one write.
void Provider::acknowledge(ProviderContext& context) {
  const auto seen = store_.snapshot();
  if (seen->settings == context.digest && seen->obeyed == seen->orders.serial) return;
  store_.commit_first([&](Record& record) {
    record.settings = context.digest;
    if (record.obeyed == record.orders.serial) return;
    record.obeyed = record.orders.serial;
    for (const std::string& name : record.orders.remove) record.dismiss(name);
    for (const Orders::Addition& addition : record.orders.add) {
      const PoolSettings* pool = context.settings.find_pool(addition.pool);
      if (pool != nullptr &&
          std::ssize(record.members(addition.pool)) < pool->pool.autoscale->max) {
        record.failures.erase(addition.pool);
        context.add_instance(record, *pool, addition.replaces);
      }
    }
  });
}

bool Provider::work() {
  const auto current = active_context();
  return current && dispatcher_.work(current, store_.term());
}

void Provider::resign() {
  try {
    store_.release();
  } catch (const Error& error) {
    telemetry_.report("provider", &error);
  }
}

RpcResponse Provider::answer(const RpcRequest& request) {
  const Duration started_at = outside_.clock.elapsed();
  const std::string method = method_name(request.method);
  std::string why_not;
  RpcResponse response;
  if (request.tls.client_certificate.empty()) {
    response = {RpcCode::unauthenticated, "a client certificate is required"};
  } else if (request.messages.size() != 1) {
    response = {RpcCode::invalid_argument, "a call takes one message"};
  } else if (const auto current = active_context(&why_not)) {
    const auto before = store_.snapshot();
    response = answer_call(*current, method, request.messages.front());
    if (store_.snapshot() != before) dispatcher_.nudge();
  } else {
    response = {RpcCode::unavailable, "the provider is standing by: " + why_not};
  }
  telemetry_.count("calls_total", fmt::format(R"(method="{}",code="{}")", method,
                                              static_cast<int>(response.code)));
  telemetry_.count("call_seconds_total", fmt::format(R"(method="{}")", method),
                   std::chrono::duration<double>(outside_.clock.elapsed() - started_at).count());
  return response;
}

HttpResponse Provider::page(const std::string& path) {
  std::string why_not;
  const auto current = active_context(&why_not);
  if (path == "/healthz") {
    // Only a process that is stuck is unhealthy. A restart would not mend what is outside it.
    const bool is_stuck = outside_.clock.elapsed() - kept_at_.load() > 5min;
    return {.status = is_stuck ? 500 : 200, .body = is_stuck ? "its main loop is stuck\n" : "ok\n"};
  }
  if (path == "/readyz")
    return {.status = current ? 200 : 503, .body = (current ? "ok" : why_not) + "\n"};
  if (path != "/metrics") return {.status = 404, .body = "try /healthz, /readyz or /metrics\n"};
  return {.body =
              telemetry_.metrics(current ? &current->settings : nullptr, store_.snapshot().get())};
}

std::shared_ptr<const Settings> Provider::settings() const {
  const auto current = context();
  return current ? std::shared_ptr<const Settings>(current, &current->settings) : nullptr;
}

std::shared_ptr<ProviderContext> Provider::context() const {
  const std::lock_guard lock(mutex_);
  return context_;
}

std::shared_ptr<ProviderContext> Provider::active_context(std::string* why_not) const {
  const bool is_held = store_.is_held();
  const bool is_stopped = store_.snapshot()->orders.is_stopped;
  const std::lock_guard lock(mutex_);
  if (is_held && !is_stopped) return context_;
  if (why_not != nullptr)
    *why_not = is_held ? "`slipway destroy` or `apply` has stopped it" : trouble_;
  return nullptr;
}

}  // namespace slipway::autoscaler
