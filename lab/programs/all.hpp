#pragma once

#include <memory>

#include "lab/inside/pass.hpp"

namespace slipway::lab::programs {

using inside::Pass;
using inside::Program;
using kube::annotation_of;
using kube::name_of;
using kube::namespace_of;
using kube::Ref;

/// Both engines and every other stand-in, for one cluster.
std::unique_ptr<kube::Controller> all(const inside::Outside& outside);

}  // namespace slipway::lab::programs
