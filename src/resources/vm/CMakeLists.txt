slipway_library(resources_vm PUBLIC engine fleet state clients_proxmox clients_factory)
