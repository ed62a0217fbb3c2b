slipway_library(lab_talos PUBLIC lab_machine lab_network lab_kube pki PRIVATE lab_cel PkgConfig::archive)
