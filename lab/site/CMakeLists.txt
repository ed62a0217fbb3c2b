slipway_library(lab_site PUBLIC lab_factory lab_k3s lab_kube lab_network lab_proxmox lab_talos pki)
