slipway_library(fleet PUBLIC base)
