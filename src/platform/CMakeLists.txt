slipway_library(platform PUBLIC catalog fleet_model)
