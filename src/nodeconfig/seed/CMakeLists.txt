slipway_library(nodeconfig_seed PUBLIC fleet_model PRIVATE PkgConfig::archive)
