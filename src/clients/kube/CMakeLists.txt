slipway_library(clients_kube PUBLIC base)
