#pragma once

#include <memory>

#include "lab/inside/pass.hpp"

namespace slipway::lab::engines {

/// Argo CD's application controller and repository server.
std::unique_ptr<inside::Program> argocd();

// Flux's controllers.
std::unique_ptr<inside::Program> flux_sources();
std::unique_ptr<inside::Program> flux_kustomizations();
std::unique_ptr<inside::Program> flux_releases();

}  // namespace slipway::lab::engines
