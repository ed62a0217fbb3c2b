slipway_library(lab_proxmox PUBLIC lab_machine PRIVATE OpenSSL::Crypto)
