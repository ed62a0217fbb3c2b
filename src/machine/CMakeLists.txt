slipway_library(machine PUBLIC engine nodeconfig_seed)
