slipway_library(clients_doppler PUBLIC base)
