slipway_library(clients_talos PUBLIC base)
