#include "nodeconfig/talos/node_needs.hpp"

namespace slipway::nodeconfig {

std::vector<Value> needed_by_components(const fleet::NodeNeeds& needs,
                                        const fleet::TalosAdditions& talos) {
  Value network;
  if (!needs.default_cni) network.at("cluster").at("network").at("cni").set("name", "none");
  if (!needs.kube_proxy) network.at("cluster").at("proxy").set("disabled", true);
  Value kubelet;
  if (needs.signed_kubelet_certificates)
    kubelet.at("machine").at("kubelet").at("extraConfig").set("serverTLSBootstrap", true);
  Value annotations;
  if (!talos.annotations.empty())
    annotations.at("machine").set("nodeAnnotations", talos.annotations);
  Value cloud;
  if (needs.external_cloud_provider)
    cloud.at("cluster").at("externalCloudProvider").set("enabled", true);

  std::vector<Value> documents = {network, kubelet, annotations, cloud};
  std::erase_if(documents, [](const Value& document) { return document.is_null(); });
  return documents;
}

}  // namespace slipway::nodeconfig
