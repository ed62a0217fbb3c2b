slipway_library(engine PUBLIC base)
