#include "autoscaler/template_node.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "base/text.hpp"
#include "nodeconfig/k3s/config.hpp"
#include "nodeconfig/k3s/on_demand.hpp"
#include "nodeconfig/talos/config.hpp"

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

/// From a flag's value such as "a=b,c=d" or "a<b".
Value pairs_in(const std::string& text) {
  Value map;
  for (const std::string& pair : split(text, ',')) {
    const std::size_t sign = pair.find_first_of("=<");
    map.set(pair.substr(0, sign), sign == std::string::npos ? "" : pair.substr(sign + 1));
  }
  return map;
}

/// What a distribution and a pool's config make of a node.
struct Guest {
  /// The kubelet's, by name. A flag beats the config file.
  Value flags = {};
  Value config = {};
  Value labels = {};
  std::vector<fleet::Taint> taints = {};
  /// What is left for the kubelet's file system.
  Bytes disk = 0;

  [[nodiscard]] double allocatable(const std::string& resource, const std::string& signal,
                                   double capacity) const {
    const auto part = [&](const char* flag, const char* key, const std::string& name) {
      const Value stated = pairs_in(flags[flag].text());
      return quantity_of((stated.empty() ? config[key] : stated)[name].text(), capacity);
    };
    return std::max(0.0, capacity - part("system-reserved", "systemReserved", resource) -
                             part("kube-reserved", "kubeReserved", resource) -
                             part("eviction-hard", "evictionHard", signal));
  }

  [[nodiscard]] std::int64_t max_pods() const {
    return flags["max-pods"].to_int().value_or(config["maxPods"].to_int().value_or(110));
  }
};

Guest talos_guest(const PoolSettings& pool) {
  const auto config = nodeconfig::MachineConfig::parse(pool.config);
  const Value& machine = config.main["machine"];
  Guest guest{machine["kubelet"]["extraArgs"], machine["kubelet"]["extraConfig"],
              machine["nodeLabels"]};
  // Talos's reservations and the kubelet's thresholds. A stated map replaces the whole default.
  if (guest.config["systemReserved"].empty())
    guest.config.set("systemReserved", pairs_in("cpu=50m,memory=384Mi,ephemeral-storage=256Mi"));
  if (guest.config["evictionHard"].empty())
    guest.config.set("evictionHard", pairs_in("memory.available<100Mi,nodefs.available<10%"));
  for (const Value& taint : guest.config["registerWithTaints"].items())
    guest.taints.push_back({taint["key"].text(), taint["value"].text(), taint["effect"].text()});
  // Talos's own partitions, and XFS's overhead.
  const Bytes disk = pool.pool.machine.disk;
  guest.disk = disk - disk / 100 - 4352 * mib;
  return guest;
}

Guest k3s_guest(const PoolSettings& pool) {
  const Value config = nodeconfig::k3s_config_in(pool.config);
  const auto values_of = [&](const char* flag) {
    return nodeconfig::k3s_flag_values(config[flag]);
  };
  Guest guest{.labels = pairs_in(join(values_of("node-label"), ","))};
  // k3s reserves nothing, and sets no threshold for memory.
  guest.config.set("evictionHard", pairs_in("nodefs.available<5%"));
  for (const std::string& argument : values_of("kubelet-arg")) {
    const std::size_t sign = argument.find('=');
    const std::size_t start = argument.find_first_not_of('-');
    if (sign != std::string::npos)
      guest.flags.set(argument.substr(start, sign - start), argument.substr(sign + 1));
  }
  for (const std::string& taint : split(join(values_of("node-taint"), ","), ',')) {
    const std::size_t colon = std::min(taint.rfind(':'), taint.size() - 1);
    const Value pair = pairs_in(taint.substr(0, colon));
    for (const auto& [key, value, mark] : pair.entries())
      guest.taints.push_back({key, value.text(), taint.substr(colon + 1)});
  }
  // A cloud image's boot partitions, and ext4's overhead.
  const Bytes disk = pool.pool.machine.disk;
  guest.disk = disk - disk / 25 - 1280 * mib;
  return guest;
}

std::string in_kibibytes(double bytes) {
  return fmt::format("{}Ki", static_cast<Bytes>(bytes) / kib);
}

}  // namespace

TemplateNode template_node(const Settings& settings, const PoolSettings& pool) {
  const Guest guest = settings.cluster.distribution == fleet::Distribution::k3s ? k3s_guest(pool)
                                                                                : talos_guest(pool);
  TemplateNode node{.name = fmt::format("{}-{}-template", settings.cluster.name, pool.pool.name),
                    .labels = pool.pool.labels,
                    .taints = guest.taints};
  node.labels.insert({{"kubernetes.io/os", "linux"},
                      {"kubernetes.io/arch", "amd64"},
                      {"kubernetes.io/hostname", node.name}});
  // From the config, since patches may add to the pool's own.
  for (const Value& labels : {pairs_in(guest.flags["node-labels"].text()), guest.labels}) {
    for (const Value::Entry& label : labels.entries()) node.labels[label.key] = label.value.text();
  }
  if (pool.images.size() == 1)
    node.labels.emplace("topology.kubernetes.io/zone", pool.images.begin()->first);

  const fleet::Machine& hardware = pool.pool.machine;
  const auto memory = static_cast<double>(std::max<Bytes>(visible_memory(hardware.memory), 0));
  const auto disk = static_cast<double>(std::max<Bytes>(guest.disk, 0));
  const std::string pods = std::to_string(guest.max_pods());
  node.capacity = {{"cpu", std::to_string(hardware.cores)},
                   {"memory", in_kibibytes(memory)},
                   {"ephemeral-storage", in_kibibytes(disk)},
                   {"pods", pods}};
  node.allocatable = {
      {"cpu",
       fmt::format("{}m", std::llround(1000 * guest.allocatable("cpu", "", hardware.cores)))},
      {"memory", in_kibibytes(guest.allocatable("memory", "memory.available", memory))},
      {"ephemeral-storage",
       in_kibibytes(guest.allocatable("ephemeral-storage", "nodefs.available", disk))},
      {"pods", pods}};
  return node;
}

}  // namespace slipway::autoscaler
