slipway_library(state PUBLIC base PRIVATE PkgConfig::sodium)
