#include "lab/programs/all.hpp"

#include "lab/engines/engines.hpp"

namespace slipway::lab::programs {

#define PROGRAM(name) std::unique_ptr<Program> make_##name();
#include "programs.inc"
#undef PROGRAM

std::unique_ptr<kube::Controller> all(const inside::Outside& outside) {
  std::vector<std::unique_ptr<Program>> programs;
#define PROGRAM(name) programs.push_back(make_##name());
#include "programs.inc"
#undef PROGRAM
  for (const auto make : {engines::argocd, engines::flux_sources, engines::flux_kustomizations,
                          engines::flux_releases}) {
    programs.push_back(make());
  }
  return inside::run_programs(std::move(programs), outside);
}

}  // namespace slipway::lab::programs
