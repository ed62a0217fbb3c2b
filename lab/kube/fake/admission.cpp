#include "lab/kube/fake/admission.hpp"

#include <algorithm>
#include <cctype>

#include <fmt/core.h>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "lab/kube/fake/refusal.hpp"
#include "lab/kube/fake/selectors.hpp"
#include "lab/kube/objects.hpp"

namespace slipway::lab::kube::fake {
namespace {

bool is_workload(const Kind& kind) { return kind.api_version == "apps/v1"; }
bool holds_data(const Kind& kind) {
  return kind.api_version == "v1" && (kind.name == "ConfigMap" || kind.name == "Secret");
}

bool is_alphanumeric(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; }

bool is_word(std::string_view text, std::string_view punctuation, std::size_t limit) {
  return !text.empty() && text.size() <= limit && is_alphanumeric(text.front()) &&
         is_alphanumeric(text.back()) && std::ranges::all_of(text, [&](char c) {
           return is_alphanumeric(c) || punctuation.find(c) != std::string_view::npos;
         });
}

bool is_subdomain(std::string_view text) {
  return is_word(text, "-.", 253) && to_lower(text) == text;
}

bool is_label_key(std::string_view key) {
  const std::size_t slash = key.find('/');
  if (slash == std::string_view::npos) return is_word(key, "-_.", 63);
  return is_subdomain(key.substr(0, slash)) && is_word(key.substr(slash + 1), "-_.", 63);
}

std::string invalid_value(std::string_view field, std::string_view value, std::string_view why) {
  return fmt::format(R"({}: Invalid value: "{}": {})", field, value, why);
}

std::string metadata_fault(const Kind& kind, const Value& object) {
  const std::string& name = name_of(object);
  if (name.empty()) return "metadata.name: Required value: name or generateName is required";
  if (kind.group() != "rbac.authorization.k8s.io" && !is_subdomain(name)) {
    return invalid_value("metadata.name", name,
                         "a lowercase RFC 1123 subdomain must consist of lower case alphanumeric "
                         "characters, '-' or '.'");
  }
  for (const Value::Entry& label : object["metadata"]["labels"].entries()) {
    const std::string& value = label.value.text();
    if (!is_label_key(label.key)) {
      return invalid_value("metadata.labels", label.key,
                           "name part must consist of alphanumeric characters, '-', '_' or '.'");
    }
    if (!value.empty() && !is_word(value, "-_.", 63)) {
      return invalid_value("metadata.labels", value,
                           "a valid label must be an empty string or consist of alphanumeric "
                           "characters, '-', '_' or '.'");
    }
  }
  return {};
}

std::string taints_fault(const Value& node) {
  std::vector<std::string> seen;
  for (const Value& taint : node["spec"]["taints"].items()) {
    const std::string field = fmt::format("metadata.taints[{}]", seen.size());
    const std::string& effect = taint["effect"].text();
    if (!is_one_of(effect, {"NoSchedule", "PreferNoSchedule", "NoExecute"})) {
      return fmt::format(R"({}.effect: Unsupported value: "{}")", field, effect);
    }
    const std::string identity = taint["key"].text() + ":" + effect;
    if (is_one_of(identity, seen)) {
      return field + ": Duplicate value: taints must be unique by key and effect pair";
    }
    seen.push_back(identity);
  }
  return {};
}

std::string content_fault(const Kind& kind, const Value& before, const Value& after) {
  const Value& spec = after["spec"];
  if (kind.resource() == "nodes") return taints_fault(after);
  if (kind.resource() == "pods" && spec["containers"].empty()) {
    return "spec.containers: Required value";
  }
  if (kind.name == "CustomResourceDefinition" &&
      name_of(after) != spec["names"]["plural"].text() + "." + spec["group"].text()) {
    return invalid_value("metadata.name", name_of(after),
                         R"(must be spec.names.plural+"."+spec.group)");
  }
  if (kind.name == "CustomResourceDefinition" && spec["group"].text().ends_with(".k8s.io") &&
      annotation_of(after, "api-approved.kubernetes.io").empty()) {
    return "metadata.annotations[api-approved.kubernetes.io]: Required value: protected groups "
           "must have approval annotation";
  }
  if (holds_data(kind) && !before.is_null() && before["type"] != after["type"]) {
    return invalid_value("type", after["type"].text(), "field is immutable");
  }
  if (!is_workload(kind)) return {};
  if (spec["selector"].empty()) return "spec.selector: Required value";
  if (!before.is_null() && before["spec"]["selector"] != spec["selector"]) {
    return "spec.selector: Invalid value: field is immutable";
  }
  if (const Value& replicas = spec["replicas"]; replicas.to_int().value_or(0) < 0) {
    return invalid_value("spec.replicas", replicas.text(), "must be greater than or equal to 0");
  }
  if (!matches_labels(spec["selector"], spec["template"])) {
    return "spec.template.metadata.labels: Invalid value: `selector` does not match template "
           "`labels`";
  }
  const bool is_empty = spec["template"]["spec"]["containers"].empty();
  return is_empty ? "spec.template.spec.containers: Required value" : "";
}

std::vector<std::string> baseline_violations(const Value& spec) {
  static const std::vector<std::string> harmless = split(
      "AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD NET_BIND_SERVICE SETFCAP "
      "SETGID SETPCAP SETUID SYS_CHROOT",
      ' ');
  std::vector<std::string> found;
  const auto add = [&](bool applies, const char* violation) {
    if (applies && !is_one_of(violation, found)) found.emplace_back(violation);
  };
  for (const char* key : {"hostNetwork", "hostPID", "hostIPC"}) {
    add(spec[key].is_true(), "host namespaces");
  }
  for (const Value& volume : spec["volumes"].items()) {
    add(volume.contains("hostPath"), "hostPath volumes");
  }
  for (const char* key : {"initContainers", "containers"}) {
    for (const Value& container : spec[key].items()) {
      const Value& security = container["securityContext"];
      for (const Value& capability : security["capabilities"]["add"].items()) {
        add(!is_one_of(capability.text(), harmless), "non-default capabilities");
      }
      for (const Value& port : container["ports"].items()) {
        add(port["hostPort"].to_int().value_or(0) != 0, "hostPort");
      }
      add(security["privileged"].is_true(), "privileged");
    }
  }
  return found;
}

}  // namespace

std::string unknown_field(const Kind& kind, const Value& object) {
  for (const Value::Entry& entry : object.entries()) {
    if (!kind.fields.empty() && !is_one_of(entry.key, kind.fields) && entry.key != "apiVersion" &&
        entry.key != "kind" && entry.key != "metadata") {
      return entry.key;
    }
  }
  return {};
}

std::string type_mismatch(const Kind& kind, const Value& object) {
  std::vector<std::pair<std::string, const Value*>> texts = {
      {".metadata.labels", &object["metadata"]["labels"]},
      {".metadata.annotations", &object["metadata"]["annotations"]}};
  if (holds_data(kind)) {
    texts.emplace_back(".data", &object["data"]);
    texts.emplace_back(".stringData", &object["stringData"]);
  }
  for (const auto& [path, map] : texts) {
    if (!map->is_null() && !map->is_map()) return path + ": expected map";
    for (const Value::Entry& entry : map->entries()) {
      if (!entry.value.is_null() && !entry.value.is_string()) {
        return fmt::format("{}.{}: expected string", path, entry.key);
      }
    }
  }
  for (const std::string key : {"metadata", "spec", "status"}) {
    if (!object[key].is_null() && !object[key].is_map()) return "." + key + ": expected map";
  }
  const Value& conditions = object["status"]["conditions"];
  if (!conditions.is_null() && !conditions.is_list()) return ".status.conditions: expected list";
  return {};
}

void set_defaults(const Kind& kind, Value& object, bool is_new) {
  const std::string resource = kind.resource();
  if (resource == "secrets") {
    const Value plain = object["stringData"];
    for (const Value::Entry& entry : plain.entries()) {
      object.at("data").set(entry.key, base64_encode(entry.value.text()));
    }
    object.erase("stringData");
    if (!object.contains("type")) object.set("type", "Opaque");
  } else if (resource == "namespaces") {
    const std::string name = name_of(object);
    object.at("metadata").at("labels").set("kubernetes.io/metadata.name", name);
    if (is_new) object.at("status").set("phase", "Active");
  } else if ((resource == "pods" || resource == "persistentvolumeclaims") && is_new) {
    object.at("status").set("phase", "Pending");
  } else if (resource == "nodes" && object["spec"].contains("unschedulable") &&
             !object["spec"]["unschedulable"].is_true()) {
    object.at("spec").erase("unschedulable");
  } else if (is_workload(kind) && kind.name != "DaemonSet" &&
             !object["spec"].contains("replicas")) {
    object.at("spec").set("replicas", 1);
  }
}

void validate(const Kind& kind, const Value& before, const Value& after) {
  std::string fault = metadata_fault(kind, after);
  if (fault.empty()) fault = content_fault(kind, before, after);
  if (!fault.empty()) throw invalid(kind, name_of(after), fault);
}

void check_namespace(const Store& store, const Kind& kind, const Value& object) {
  if (!kind.is_namespaced) return;
  const std::string& ns = namespace_of(object);
  const Value* home = store.find(builtin("Namespace"), "", ns);
  if (home == nullptr) throw not_found(builtin("Namespace"), ns);
  if (is_terminating(*home)) {
    throw forbidden(
        kind, name_of(object),
        fmt::format("unable to create new content in namespace {} because it is being terminated",
                    ns));
  }
}

void call_webhooks(const Store& store, const Kind& kind, const std::string& operation) {
  const auto covers = [&](const Value& rule) {
    return is_one_of(kind.group(), rule["apiGroups"].to_strings()) &&
           is_one_of(kind.plural, rule["resources"].to_strings()) &&
           is_one_of(operation, rule["operations"].to_strings());
  };
  for (const auto& [key, configuration] : store.all(builtin("ValidatingWebhookConfiguration"))) {
    for (const Value& webhook : configuration["webhooks"].items()) {
      const Value& service = webhook["clientConfig"]["service"];
      const std::string& name = service["name"].text();
      if (webhook["failurePolicy"] == "Ignore" ||
          webhook["matchConditions"][0]["expression"] == "false" ||
          std::ranges::none_of(webhook["rules"].items(), covers) || name.empty() ||
          store.find(builtin("Service"), service["namespace"].text(), name) != nullptr) {
        continue;
      }
      throw Refusal(500, "InternalError",
                    fmt::format(R"(Internal error occurred: failed calling webhook "{}": failed )"
                                R"(to call webhook: service "{}" not found)",
                                webhook["name"].text(), name));
    }
  }
}

void admit_pod(const Store& store, const Value& pod_security, const Value& pod) {
  const std::string& ns = namespace_of(pod);
  const std::string& account = pod["spec"]["serviceAccountName"].text();
  if (!account.empty() && store.find(builtin("ServiceAccount"), ns, account) == nullptr) {
    throw forbidden(
        builtin("Pod"), name_of(pod),
        fmt::format(R"(error looking up service account {0}/{1}: serviceaccount "{1}" not found)",
                    ns, account));
  }
  if (is_one_of(ns, pod_security["exemptions"]["namespaces"].to_strings())) return;
  const Value& labels = (*store.find(builtin("Namespace"), "", ns))["metadata"]["labels"];
  const Value* asked = labels.find("pod-security.kubernetes.io/enforce");
  const std::string& level =
      (asked != nullptr ? *asked : pod_security["defaults"]["enforce"]).text();
  if (level.empty() || level == "privileged") return;
  if (const auto violations = baseline_violations(pod["spec"]); !violations.empty()) {
    throw forbidden(
        builtin("Pod"), name_of(pod),
        fmt::format(R"(violates PodSecurity "{}:latest": {})", level, join(violations, ", ")));
  }
}

}  // namespace slipway::lab::kube::fake
