#include <fmt/core.h>

#include "compose/checks.hpp"

namespace slipway::compose {

void refuse_unbuilt_features(const fleet::Fleet& fleet, const std::vector<std::string>& clusters) {
  std::vector<Diagnostic> refusals;
  const auto refuse = [&](bool is_used, Mark mark, const std::string& feature) {
    if (!is_used) return;
    refusals.push_back(fleet.diagnostic(mark, fmt::format("this slipway cannot apply {}", feature),
                                        "remove it, or use -c to leave its cluster out"));
  };
  for (const std::string& name : clusters) {
    const fleet::Cluster& cluster = *fleet.find_cluster(name);
    for (const fleet::Pool& pool : cluster.workers) {
      if (!pool.autoscale) continue;
      const bool is_native = cluster.autoscaler->provider == fleet::AutoscalerProvider::native;
      refuse(is_native && cluster.distribution == fleet::Distribution::k3s, pool.marks["autoscale"],
             "`autoscale` on k3s");
    }
  }
  if (!refusals.empty()) throw InputError(refusals);
}

}  // namespace slipway::compose
