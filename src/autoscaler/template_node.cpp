#include "autoscaler/template_node.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "base/text.hpp"
#include "nodeconfig/talos/config.hpp"

namespace slipway::autoscaler {
namespace {

/// The kernel's image and page tables never show in the guest's total.
Bytes visible_memory(Bytes memory) { return memory - memory / 40 - 128 * mib; }
/// Talos's own partitions, and the file system's overhead.
Bytes visible_disk(Bytes disk) { return disk - disk / 100 - 4352 * mib; }

/// A Kubernetes quantity, or a percentage of `whole`; 0 for anything else.
double quantity_of(const std::string& text, double whole) {
  static const std::map<std::string, double> units = {
      {"", 1},     {"m", 1e-3},    {"k", 1e3},     {"M", 1e6},     {"G", 1e9},
      {"T", 1e12}, {"Ki", 0x1p10}, {"Mi", 0x1p20}, {"Gi", 0x1p30}, {"Ti", 0x1p40}};
  const std::size_t end = std::min(text.find_first_not_of("0123456789."), text.size());
  const double number = parse_real(text.substr(0, end)).value_or(0);
  const std::string unit = text.substr(end);
  if (unit == "%") return whole * number / 100;
  return units.contains(unit) ? number * units.at(unit) : 0;
}

/// The kubelet's settings, from its config or its flags.
class KubeletSettings {
 public:
  explicit KubeletSettings(const Value& kubelet) : kubelet_(kubelet) {}

  [[nodiscard]] double allocatable(const std::string& resource, const std::string& signal,
                                   double capacity) const {
    const auto part = [&](const Value& map, const std::string& key) {
      return quantity_of(map[key].text(), capacity);
    };
    // Talos's reservations and the kubelet's thresholds. A stated map replaces the whole default.
    const Value system =
        setting("systemReserved", "system-reserved",
                Value::map({{"cpu", "50m"}, {"memory", "384Mi"}, {"ephemeral-storage", "256Mi"}}));
    const Value eviction =
        setting("evictionHard", "eviction-hard",
                Value::map({{"memory.available", "100Mi"}, {"nodefs.available", "10%"}}));
    return std::max(0.0, capacity - part(system, resource) - part(eviction, signal) -
                             part(setting("kubeReserved", "kube-reserved", {}), resource));
  }

  [[nodiscard]] std::int64_t max_pods() const {
    return kubelet_["extraArgs"]["max-pods"].to_int().value_or(
        kubelet_["extraConfig"]["maxPods"].to_int().value_or(110));
  }

  /// From a flag such as "a=b,c=d" or "a<b".
  [[nodiscard]] Value pairs(const std::string& flag) const {
    Value map;
    for (const std::string& pair : split(kubelet_["extraArgs"][flag].text(), ',')) {
      const std::size_t sign = pair.find_first_of("=<");
      map.set(pair.substr(0, sign), sign == std::string::npos ? "" : pair.substr(sign + 1));
    }
    return map;
  }

 private:
  [[nodiscard]] Value setting(const std::string& key, const std::string& flag,
                              const Value& usual) const {
    if (Value stated = pairs(flag); !stated.empty()) return stated;
    return kubelet_["extraConfig"][key].empty() ? usual : kubelet_["extraConfig"][key];
  }

  const Value& kubelet_;
};

std::string in_kibibytes(double bytes) {
  return fmt::format("{}Ki", static_cast<Bytes>(bytes) / kib);
}

}  // namespace

TemplateNode template_node(const Settings& settings, const PoolSettings& pool) {
  const auto config = nodeconfig::MachineConfig::parse(pool.config);
  const Value& machine = config.main["machine"];
  const KubeletSettings kubelet(machine["kubelet"]);
  TemplateNode node{.name = fmt::format("{}-{}-template", settings.cluster.name, pool.pool.name),
                    .labels = pool.pool.labels};
  node.labels.insert({{"kubernetes.io/os", "linux"},
                      {"kubernetes.io/arch", "amd64"},
                      {"kubernetes.io/hostname", node.name}});
  // From the config, since patches may add to the pool's own.
  for (const Value& labels : {kubelet.pairs("node-labels"), machine["nodeLabels"]}) {
    for (const Value::Entry& label : labels.entries()) node.labels[label.key] = label.value.text();
  }
  if (pool.images.size() == 1)
    node.labels.emplace("topology.kubernetes.io/zone", pool.images.begin()->first);
  for (const Value& taint : machine["kubelet"]["extraConfig"]["registerWithTaints"].items())
    node.taints.push_back({taint["key"].text(), taint["value"].text(), taint["effect"].text()});

  const fleet::Machine& hardware = pool.pool.machine;
  const auto memory = static_cast<double>(std::max<Bytes>(visible_memory(hardware.memory), 0));
  const auto disk = static_cast<double>(std::max<Bytes>(visible_disk(hardware.disk), 0));
  const std::string pods = std::to_string(kubelet.max_pods());
  node.capacity = {{"cpu", std::to_string(hardware.cores)},
                   {"memory", in_kibibytes(memory)},
                   {"ephemeral-storage", in_kibibytes(disk)},
                   {"pods", pods}};
  node.allocatable = {
      {"cpu",
       fmt::format("{}m", std::llround(1000 * kubelet.allocatable("cpu", "", hardware.cores)))},
      {"memory", in_kibibytes(kubelet.allocatable("memory", "memory.available", memory))},
      {"ephemeral-storage",
       in_kibibytes(kubelet.allocatable("ephemeral-storage", "nodefs.available", disk))},
      {"pods", pods}};
  return node;
}

}  // namespace slipway::autoscaler
