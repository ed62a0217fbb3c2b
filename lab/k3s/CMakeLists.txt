slipway_library(lab_k3s PUBLIC lab_machine lab_network lab_kube pki)
