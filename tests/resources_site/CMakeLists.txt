slipway_test(resources_site site transport nodeconfig_talos
  lab_kube_fake lab_proxmox lab_services lab_unifi)
