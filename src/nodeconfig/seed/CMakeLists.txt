slipway_library(nodeconfig_seed PUBLIC fleet PRIVATE PkgConfig::archive)
