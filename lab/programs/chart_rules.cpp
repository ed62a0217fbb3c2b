// What a stand-in chart asks for as data: `creates`, `readies` and webhooks.

#include <algorithm>
#include <regex>

#include "base/files.hpp"
#include "base/json.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "base/value_paths.hpp"
#include "base/yaml.hpp"
#include "lab/programs/all.hpp"

namespace slipway::lab::programs {
namespace {

/// Returns whether all are there. A Secret is made once, since its password is made up.
bool create_objects(const Pass& pass, const Value& workload, const Value& objects) {
  bool has_all = true;
  for (Value object : objects.items()) {
    const bool is_namespaced = pass.cluster.is_namespaced(Ref::of(object));
    if (!is_namespaced) object.at("metadata").erase("namespace");
    if (is_namespaced && namespace_of(object).empty()) {
      object.at("metadata").set("namespace", namespace_of(workload));
    }
    const bool is_secret = object["kind"] == "Secret";
    const Value& live = pass.cluster.find(Ref::of(object));
    if (!live.is_null() && (is_secret || object["apiVersion"] != "apps/v1" ||
                            inside::covers(live["spec"], object["spec"]))) {
      continue;
    }
    has_all = false;
    if (!pass.cluster.knows(Ref::of(object))) continue;
    if (is_secret) {
      for (Value::Entry& entry : object.at("stringData").edit_entries()) {
        if (entry.value == "<random>") entry.value = random_text(16);
      }
    } else if (namespace_of(object) == namespace_of(workload) && workload["kind"] != "Job") {
      kube::set_owner(object, workload);
    }
    pass.cluster.apply(object, name_of(workload));
  }
  return has_all;
}

/// As Cluster API's operator does: with each variable at its default, in the provider's namespace
/// and placed as it says. Returns whether its Deployment is available.
bool install_provider(const Pass& pass, const Value& provider, const std::string& file) {
  const auto is_running = [&](const Value& workload) {
    return annotation_of(workload, "lab.slipway.dev/provider") == file;
  };
  const std::vector<Value>& workloads = pass.cluster.all("apps/v1", "Deployment");
  if (const auto found = std::ranges::find_if(workloads, is_running); found != workloads.end())
    return (*found)["status"].contains("availableReplicas");
  std::string text =
      std::regex_replace(read_file(file), std::regex(R"(\$\{\w+(:?[=-]([^}]*))?\})"), "$2");
  text = replace_all(text, name_of(parse_yaml_documents(text).at(0)), namespace_of(provider));
  std::vector<Value> objects = parse_yaml_documents(text);
  std::ranges::stable_partition(objects,
                                [](const Value& it) { return it["kind"] != "Deployment"; });
  for (Value& object : objects) {
    if (object["kind"] == "Deployment") {
      object.at("metadata").at("annotations").set("lab.slipway.dev/provider", file);
      kube::merge_patch(
          place_at(object, "spec.template").at("spec"),
          Value::map({{"tolerations", provider["spec"]["deployment"]["tolerations"]}}));
    }
    if (object["kind"] != "Namespace") pass.cluster.apply(object, "cluster-api-operator");
  }
  return false;
}

void make_ready(const Pass& pass, const Value& workload, const Value& rule) {
  for (const Value& object : pass.cluster.all(rule["apiVersion"].text(), rule["kind"].text())) {
    if (rule.contains("name") && rule["name"].text() != name_of(object)) continue;
    const auto real = pass.outside.real.components.find(rule["real"].text());
    const bool is_installed =
        real == pass.outside.real.components.end()
            ? create_objects(pass, workload, rule["creates"])
            : kube::is_ready(object) || install_provider(pass, object, real->second);
    if (!is_installed) continue;
    Value status = object["status"];
    for (const Value& type : rule["conditions"].items()) {
      kube::set_condition(status, {type.text(), "True", type.text()}, pass.now());
    }
    pass.cluster.set_status(object, status);
  }
}

/// Nothing can serve a webhook here, so one whose pod runs is told to match nothing.
void switch_webhook(const Pass& pass, const Value& configuration) {
  const std::string& program = annotation_of(configuration, "lab.slipway.dev/served-by");
  if (program.empty()) return;
  const bool is_served = pass.running(program) != nullptr;
  if (configuration["webhooks"][0].contains("matchConditions") == is_served) return;
  Value webhook = Value::map({{"name", configuration["webhooks"][0]["name"]}});
  if (is_served) {
    webhook.at("matchConditions").push(Value::map({{"name", "served"}, {"expression", "false"}}));
  }
  Value changes = kube::new_object(configuration["apiVersion"].text(), configuration["kind"].text(),
                                   "", name_of(configuration));
  pass.cluster.apply(changes.set("webhooks", Value::list({webhook})), program);
}

class ChartRules final : public Program {
 public:
  void run(const Pass& pass) override {
    for (const Value& configuration :
         pass.cluster.all("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration")) {
      switch_webhook(pass, configuration);
    }
    for (const Value& job : pass.cluster.all("batch/v1", "Job")) {
      for (const Value* pod : pass.pods(name_of(job))) {
        const Value& objects = rules(job, "creates");
        if (objects.is_null() || !Pass::is_at_gate(*pod)) continue;
        create_objects(pass, job, objects);
        pass.admit(*pod);
      }
    }
    for (const char* kind : {"Deployment", "DaemonSet", "StatefulSet"}) {
      for (const Value& workload : pass.cluster.all("apps/v1", kind)) {
        const Value& status = workload["status"];
        const Value& ready =
            status[status.contains("numberReady") ? "numberReady" : "readyReplicas"];
        if (ready.to_int().value_or(0) == 0 || kube::is_terminating(workload)) continue;
        create_objects(pass, workload, rules(workload, "creates"));
        for (const Value& rule : rules(workload, "readies").items())
          make_ready(pass, workload, rule);
      }
    }
  }

 private:
  const Value& rules(const Value& workload, const std::string& kind) {
    const std::string& text = annotation_of(workload, "lab.slipway.dev/" + kind);
    const auto [entry, is_new] = parsed_.try_emplace(text);
    if (is_new) entry->second = try_parse_json(text);
    return entry->second;
  }

  std::map<std::string, Value> parsed_;
};

}  // namespace

std::unique_ptr<Program> make_chart_rules() { return std::make_unique<ChartRules>(); }

}  // namespace slipway::lab::programs
