slipway_library(clients_openbao PUBLIC base)
