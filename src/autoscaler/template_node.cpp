#include "autoscaler/template_node.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "base/text.hpp"
#include "distro/pools/pool_system.hpp"

namespace slipway::autoscaler {
namespace {

/// The kernel's image and page tables never show in the guest's total.
Bytes visible_memory(Bytes memory) { return memory - memory / 40 - 128 * mib; }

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

double allocatable(const distro::Kubelet& kubelet, const std::string& resource,
                   const std::string& signal, double capacity) {
  const auto part = [&](const char* flag, const char* key, const std::string& name) {
    const Value stated = distro::pairs_in(kubelet.flags[flag].text());
    return quantity_of((stated.empty() ? kubelet.config[key] : stated)[name].text(), capacity);
  };
  return std::max(0.0, capacity - part("system-reserved", "systemReserved", resource) -
                           part("kube-reserved", "kubeReserved", resource) -
                           part("eviction-hard", "evictionHard", signal));
}

std::string in_kibibytes(double bytes) {
  return fmt::format("{}Ki", static_cast<Bytes>(bytes) / kib);
}

}  // namespace

TemplateNode template_node(const Settings& settings, const PoolSettings& pool) {
  const distro::Kubelet kubelet =
      distro::pool_system(settings.vms.distribution).kubelet(pool.config, pool.pool.machine.disk);
  TemplateNode node{.name = fmt::format("{}-{}-template", settings.vms.cluster, pool.pool.name),
                    .labels = pool.pool.labels,
                    .taints = kubelet.taints};
  node.labels.insert({{"kubernetes.io/os", "linux"},
                      {"kubernetes.io/arch", "amd64"},
                      {"kubernetes.io/hostname", node.name}});
  // From the config, since patches may add to the pool's own.
  for (const Value& labels :
       {distro::pairs_in(kubelet.flags["node-labels"].text()), kubelet.labels}) {
    for (const Value::Entry& label : labels.entries()) node.labels[label.key] = label.value.text();
  }
  if (pool.images.size() == 1)
    node.labels.emplace("topology.kubernetes.io/zone", pool.images.begin()->first);

  const fleet::MachineSettings& hardware = pool.pool.machine;
  const auto memory = static_cast<double>(std::max<Bytes>(visible_memory(hardware.memory), 0));
  const auto disk = static_cast<double>(std::max<Bytes>(kubelet.disk, 0));
  const std::string pods = std::to_string(kubelet.flags["max-pods"].to_int().value_or(
      kubelet.config["maxPods"].to_int().value_or(110)));
  node.capacity = {{"cpu", std::to_string(hardware.cores)},
                   {"memory", in_kibibytes(memory)},
                   {"ephemeral-storage", in_kibibytes(disk)},
                   {"pods", pods}};
  node.allocatable = {
      {"cpu",
       fmt::format("{}m", std::llround(1000 * allocatable(kubelet, "cpu", "", hardware.cores)))},
      {"memory", in_kibibytes(allocatable(kubelet, "memory", "memory.available", memory))},
      {"ephemeral-storage",
       in_kibibytes(allocatable(kubelet, "ephemeral-storage", "nodefs.available", disk))},
      {"pods", pods}};
  return node;
}

}  // namespace slipway::autoscaler
