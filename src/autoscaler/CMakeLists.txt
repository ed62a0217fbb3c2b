slipway_library(autoscaler PUBLIC distro_pools node)
