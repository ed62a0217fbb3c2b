slipway_library(clients_git PUBLIC base)
