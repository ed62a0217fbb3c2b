slipway_library(clients_helm PUBLIC base)
