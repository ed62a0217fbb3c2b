slipway_library(proxmox_recorder PUBLIC base)
slipway_program(record-proxmox proxmox_recorder transport CLI11::CLI11)
