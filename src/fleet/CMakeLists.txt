slipway_library(fleet PUBLIC base PRIVATE catalog)
