slipway_library(lab_unifi PUBLIC base)
