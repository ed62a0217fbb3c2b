slipway_library(resources_kube PUBLIC clients_git clients_helm clients_kube engine gitops
                resources_stake secrets state)
