slipway_library(clients_unifi PUBLIC base)
