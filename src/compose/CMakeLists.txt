slipway_library(compose
  PUBLIC autoscaler_upkeep resources_capi resources_k3s resources_kube resources_node resources_site
         resources_templates secrets)
