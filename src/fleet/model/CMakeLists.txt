slipway_library(fleet_model PUBLIC base)
