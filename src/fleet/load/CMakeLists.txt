slipway_library(fleet_load PUBLIC platform)
