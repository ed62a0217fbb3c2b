slipway_library(distro PUBLIC distro_k3s distro_talos)
