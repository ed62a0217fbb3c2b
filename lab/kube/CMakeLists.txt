slipway_library(lab_kube PUBLIC base pki)
