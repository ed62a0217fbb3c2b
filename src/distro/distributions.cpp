#include "distro/distributions.hpp"

#include "distro/k3s/distribution.hpp"
#include "distro/k3s/etcd.hpp"
#include "distro/talos/distribution.hpp"
#include "distro/talos/etcd.hpp"

namespace slipway::distro {

const node::Etcd* etcd_of(fleet::Distribution distribution) {
  static const talos::TalosEtcd of_talos;
  static const k3s::K3sEtcd of_k3s;
  switch (distribution) {
    case fleet::Distribution::talos:
      return &of_talos;
    case fleet::Distribution::k3s:
      return &of_k3s;
    case fleet::Distribution::kubeadm:
      break;
  }
  return nullptr;
}

std::unique_ptr<node::Distribution> distribution_of(const node::GraphParts& parts,
                                                    node::Roster& roster, std::size_t position) {
  switch (roster.spec.distribution) {
    case fleet::Distribution::talos:
      return talos::talos_distribution(parts, roster, position);
    case fleet::Distribution::k3s:
      return k3s::k3s_distribution(parts, roster);
    case fleet::Distribution::kubeadm:
      break;
  }
  return nullptr;
}

}  // namespace slipway::distro
