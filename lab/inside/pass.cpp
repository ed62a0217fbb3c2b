#include "lab/inside/pass.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/json.hpp"
#include "base/text.hpp"
#include "lab/kube/declared_cluster.hpp"

namespace slipway::lab::inside {
namespace {

constexpr const char* program_label = "lab.slipway.dev/program";
/// Covers a change that slipped in before its watch began.
constexpr Duration own_max_age = 2min;
constexpr int hurry = 15;

View& view_as(const kube::ControllerContext& context, Views& views, const pki::Subject& user) {
  std::unique_ptr<View>& view = views[user.common_name];
  if (!view) {
    view = std::make_unique<View>(context.login(user), context.changes, context.clock, own_max_age);
  }
  return *view;
}

bool serves(const Value& pod) { return kube::is_ready(pod) && !kube::is_terminating(pod); }

class Runner final : public kube::Controller {
 public:
  Runner(std::vector<std::unique_ptr<Program>> programs, const Outside& outside)
      : programs_(std::move(programs)), outside_(outside) {}

  void reconcile(const kube::ControllerContext& context) override {
    const Pass pass(context, outside_, views_);
    const std::uint64_t changes = context.changes("", "");
    if (changes != changes_ || pass.elapsed() >= next_) {
      changes_ = changes;
      next_ = pass.elapsed() + pass.paced(15s);
      run_all(pass);
    }
    if (!problem_.empty()) throw Error(problem_);
  }

 private:
  void run_all(const Pass& pass) {
    problem_.clear();
    for (auto& [user, view] : views_) view->begin_pass();
    for (const auto& program : programs_) {
      try {
        program->run(pass);
      } catch (const std::exception& error) {
        if (problem_.empty()) problem_ = error.what();
      }
    }
  }

  std::vector<std::unique_ptr<Program>> programs_;
  const Outside& outside_;
  Views views_;
  std::uint64_t changes_ = 0;
  Duration next_{};
  std::string problem_;
};

}  // namespace

Pass::Pass(const kube::ControllerContext& given, const Outside& beyond, Views& views)
    : context(given),
      outside(beyond),
      cluster(view_as(given, views, kube::administrator())),
      views_(views) {}

std::vector<const Value*> Pass::pods(const std::string& program) const {
  std::vector<const Value*> found;
  for (const Value& pod : cluster.all("v1", "Pod", program_label)) {
    if (pod["metadata"]["labels"][program_label].text() == program) found.push_back(&pod);
  }
  return found;
}

const Value* Pass::running(const std::string& program) const {
  for (const Value* pod : pods(program)) {
    if (serves(*pod)) return pod;
  }
  return nullptr;
}

Value Pass::settings(const Value& pod) {
  const std::string& text = kube::annotation_of(pod, "lab.slipway.dev/settings");
  return text.empty() ? Value() : try_parse_json(text);
}

std::string Pass::variable(const Value& pod, const std::string& name) const {
  for (const Value& entry : pod["spec"]["containers"][0]["env"].items()) {
    if (entry["name"].text() != name) continue;
    const Value& source = entry["valueFrom"]["secretKeyRef"];
    if (source.is_null()) return entry["value"].text();
    return cluster.secret(kube::namespace_of(pod), source["name"].text(), source["key"].text());
  }
  return {};
}

TlsSettings Pass::trust(const Value& pod) const {
  for (const Value& volume : pod["spec"]["volumes"].items()) {
    const Value& mounted = cluster.find(
        {"v1", "ConfigMap", kube::namespace_of(pod), volume["configMap"]["name"].text()});
    if (mounted["data"].contains("ca.crt")) return {.ca = mounted["data"]["ca.crt"].text()};
  }
  return {};
}

bool Pass::is_at_gate(const Value& pod) {
  const std::string& reason = kube::annotation_of(pod, kube::waiting_annotation);
  return (reason == "PodInitializing" || reason == "CrashLoopBackOff") &&
         pod["status"]["containerStatuses"][0]["state"]["waiting"]["reason"].text() == reason;
}

void Pass::admit(const Value& pod, const std::string& reason) const {
  if (kube::annotation_of(pod, kube::waiting_annotation) == reason) return;
  Value changes;
  changes.at("metadata")
      .at("annotations")
      .set(kube::waiting_annotation, reason.empty() ? Value() : Value(reason));
  cluster.patch(kube::Ref::of(pod), changes);
}

bool Pass::has_backend(const Value& service) const {
  const Value& selector = service["spec"]["selector"];
  return !selector.empty() && std::ranges::any_of(cluster.all("v1", "Pod"), [&](const Value& pod) {
    return kube::namespace_of(pod) == kube::namespace_of(service) &&
           covers(pod["metadata"]["labels"], selector) && serves(pod);
  });
}

View& Pass::as(const Value& pod) const {
  const std::string& ns = kube::namespace_of(pod);
  return view_as(
      context, views_,
      {fmt::format("system:serviceaccount:{}:{}", ns, pod["spec"]["serviceAccountName"].text()),
       {"system:serviceaccounts", "system:serviceaccounts:" + ns}});
}

View& Pass::remote(const std::string& server, const TlsSettings& tls,
                   const std::string& token) const {
  std::unique_ptr<View>& view = views_[join(
      {server, token, tls.ca, tls.client_certificate, tls.insecure ? "insecure" : ""}, "\n")];
  if (!view) {
    view = std::make_unique<View>(kube::connect(outside.network, server, tls, Secret(token)),
                                  nullptr, context.clock, paced(30s));
  }
  return *view;
}

void Pass::report(const Value& object, const kube::Condition& condition) const {
  Value status = object["status"];
  kube::set_condition(status, condition, now());
  cluster.set_status(object, status);
}

Duration Pass::paced(Duration period) const { return outside.is_hurried ? period / hurry : period; }

bool Timers::is_due(const Pass& pass, const Value& object, const std::string& state,
                    Duration period) {
  const auto [entry, is_new] = next_.try_emplace(object["metadata"]["uid"].text());
  auto& [last_state, due_at] = entry->second;
  if (!is_new && last_state == state && pass.elapsed() < due_at) return false;
  last_state = state;
  due_at = pass.elapsed() + pass.paced(period);
  return true;
}

void Timers::retry_in(const Pass& pass, const Value& object, Duration period) {
  next_[object["metadata"]["uid"].text()].second = pass.elapsed() + pass.paced(period);
}

Duration go_duration(const Value& text, Duration fallback) {
  static const std::map<std::string_view, Duration> units = {
      {"ms", 1ms}, {"s", 1s}, {"m", 1min}, {"h", 1h}};
  std::string_view rest = text.text();
  if (rest.empty()) return fallback;
  Duration total{};
  while (!rest.empty()) {
    const std::size_t digits = std::min(rest.find_first_not_of("0123456789"), rest.size());
    const std::size_t end = std::min(rest.find_first_of("0123456789", digits), rest.size());
    const auto number = parse_int(rest.substr(0, std::min<std::size_t>(digits, 9)));
    const auto unit = units.find(rest.substr(digits, end - digits));
    if (!number || unit == units.end()) return fallback;
    total += *number * unit->second;
    rest.remove_prefix(end);
  }
  return total;
}

std::unique_ptr<kube::Controller> run_programs(std::vector<std::unique_ptr<Program>> programs,
                                               const Outside& outside) {
  return std::make_unique<Runner>(std::move(programs), outside);
}

}  // namespace slipway::lab::inside
