slipway_library(clients_factory PUBLIC base)
