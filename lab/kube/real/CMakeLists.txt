slipway_library(lab_kube_real PUBLIC lab_kube PRIVATE lab_process)
