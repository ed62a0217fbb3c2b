slipway_library(lab_cel PUBLIC base)
