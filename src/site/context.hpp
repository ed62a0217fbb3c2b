#pragma once

#include <functional>
#include <optional>
#include <string>

#include "clients/kube/client.hpp"
#include "clients/proxmox/api.hpp"
#include "pki/certificate.hpp"
#include "secrets/resolver.hpp"
#include "state/document.hpp"

namespace slipway::site {

/// What one cluster's site resources work with. All that it refers to must outlive them.
struct Surroundings {
  const fleet::Fleet& fleet;
  secrets::Resolver& secrets;
  HttpTransport& http;
  Clock& clock;
  proxmox::Api& proxmox;
  state::Repository& repository;

  std::string cluster;
  state::Document& state;
  /// nullopt until the cluster's keys are made.
  std::function<std::optional<pki::Identity>()> kubernetes_ca;
  /// Null until the cluster is initialised.
  std::function<kube::Client*()> kube;
};

}  // namespace slipway::site
