#include <algorithm>

#include "base/text.hpp"
#include "base/yaml.hpp"
#include "lab/talos/config_rules.hpp"

namespace slipway::lab::talos {
namespace {

/// Talos compares decoded structures, in which an empty section equals a missing one.
Value without_empty(const Value& value) {
  if (!value.is_map()) return value.is_scalar() || !value.empty() ? value : Value();
  Value kept;
  for (const auto& entry : value.entries()) {
    Value inner = without_empty(entry.value);
    if (!inner.is_null()) kept.set(entry.key, std::move(inner));
  }
  return kept;
}

Value settings_fixed_at_boot(const MachineConfig& config) {
  Value machine = config.main()["machine"];
  for (const char* key :
       {"ca", "acceptedCAs", "certSANs", "install", "network", "time", "sysfs", "sysctls",
        "logging", "controlPlane", "kubelet", "kernel", "registries", "pods", "seccompProfiles",
        "nodeAnnotations", "nodeLabels", "nodeTaints"}) {
    machine.erase(key);
  }
  if (Value* features = machine.find("features"); features != nullptr && features->is_map()) {
    for (const char* key : {"kubernetesTalosAPIAccess", "kubePrism", "hostDNS", "imageCache",
                            "nodeAddressSortAlgorithm"}) {
      features->erase(key);
    }
  }
  return without_empty(machine);
}

std::vector<std::string> lines_of(const MachineConfig& config) {
  return split(to_yaml(config.main()) + to_yaml_documents(config.documents()), '\n');
}

}  // namespace

bool needs_reboot(const MachineConfig& from, const MachineConfig& to, int minor) {
  return minor < 14 && settings_fixed_at_boot(from) != settings_fixed_at_boot(to);
}

std::string describe_difference(const MachineConfig& from, const MachineConfig& to) {
  const std::vector<std::string> before = lines_of(from);
  const std::vector<std::string> after = lines_of(to);
  if (from.main() == to.main() && from.documents() == to.documents()) return "No changes.";
  const std::size_t shorter = std::min(before.size(), after.size());
  std::size_t head = 0;
  while (head < shorter && before[head] == after[head]) ++head;
  std::size_t tail = 0;
  while (head + tail < shorter &&
         before[before.size() - 1 - tail] == after[after.size() - 1 - tail]) {
    ++tail;
  }
  constexpr std::size_t context = 3;
  std::string text = "--- a\n+++ b\n";
  const auto add = [&](char sign, const auto& lines, std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < std::min(end, lines.size()); ++i)
      text += sign + lines[i] + "\n";
  };
  add(' ', before, head - std::min(head, context), head);
  add('-', before, head, before.size() - tail);
  add('+', after, head, after.size() - tail);
  add(' ', after, after.size() - tail, after.size() - tail + context);
  return text;
}

}  // namespace slipway::lab::talos
