slipway_library(resources_site
  PUBLIC clients_kube clients_proxmox clients_unifi engine pki secrets state
  PRIVATE gitops nodeconfig_talos resources_kube)
