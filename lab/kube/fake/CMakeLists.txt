slipway_library(lab_kube_fake PUBLIC lab_kube PRIVATE lab_cel)
