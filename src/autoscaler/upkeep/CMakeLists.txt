slipway_library(autoscaler_upkeep PUBLIC autoscaler
                PRIVATE resources_k3s resources_kube resources_templates)
