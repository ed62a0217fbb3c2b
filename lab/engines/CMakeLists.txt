slipway_library(lab_engines PUBLIC lab_inside PRIVATE PkgConfig::lua)
