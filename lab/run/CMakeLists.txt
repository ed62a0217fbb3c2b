slipway_library(lab_run PUBLIC lab_pods lab_real_proxmox lab_scenario lab_server lab_services PRIVATE lab_kube_real lab_platform lab_scaler)
slipway_program(slipway-lab lab_run)
