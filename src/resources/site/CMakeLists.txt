slipway_library(resources_site
  PUBLIC clients_kube clients_proxmox clients_unifi engine pki resources_vm secrets state
  PRIVATE gitops gitops_capi nodeconfig_talos resources_kube resources_templates)
