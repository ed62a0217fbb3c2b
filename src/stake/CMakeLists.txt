slipway_library(stake PUBLIC clients_kube engine gitops)
