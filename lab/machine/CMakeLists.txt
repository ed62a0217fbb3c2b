slipway_library(lab_machine PUBLIC base PRIVATE PkgConfig::archive)
