#include "lab/kube/pod_needs.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "lab/kube/objects.hpp"

namespace slipway::lab::kube {
namespace {

/// What is wrong with a reference to a Secret or a ConfigMap, or "".
std::string missing_reference(Api& api, const Value& pod, const std::string& kind,
                              const Value& reference) {
  const std::string& name =
      reference[reference.contains("secretName") ? "secretName" : "name"].text();
  if (name.empty() || reference["optional"].is_true()) return {};
  const auto object = api.get({"v1", kind, namespace_of(pod), name});
  if (!object) return fmt::format(R"({} "{}" not found)", to_lower(kind), name);
  const std::string& key = reference["key"].text();
  if (key.empty() || (*object)["data"].contains(key)) return {};
  return fmt::format("couldn't find key {} in {} {}/{}", key, kind, namespace_of(pod), name);
}

}  // namespace

Wait check_pod_needs(const Kubelet& kubelet, Api& api, const Value& pod) {
  std::string problem;
  const auto lacks = [&](const Value& secret, const Value& config_map) {
    problem = missing_reference(api, pod, "Secret", secret) +
              missing_reference(api, pod, "ConfigMap", config_map);
    return !problem.empty();
  };
  for (const Value& volume : pod["spec"]["volumes"].items()) {
    // A real kubelet gives the cause of this one only in an Event.
    if (lacks(volume["secret"], volume["configMap"])) return {"ContainerCreating", "", true};
  }
  for (const Value& container : pod["spec"]["containers"].items()) {
    for (const Value& source : container["envFrom"].items()) {
      if (lacks(source["secretRef"], source["configMapRef"])) {
        return {"CreateContainerConfigError", problem, true};
      }
    }
    for (const Value& variable : container["env"].items()) {
      if (lacks(variable["valueFrom"]["secretKeyRef"], variable["valueFrom"]["configMapKeyRef"])) {
        return {"CreateContainerConfigError", problem, true};
      }
    }
    const auto added = container["securityContext"]["capabilities"]["add"].to_strings();
    if (kubelet.os_image.starts_with("Talos") && is_one_of("SYS_MODULE", added)) {
      return {"RunContainerError", "unable to apply caps: operation not permitted"};
    }
  }
  return {};
}

}  // namespace slipway::lab::kube
