slipway_library(clients_proxmox PUBLIC base)
