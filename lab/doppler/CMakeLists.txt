slipway_library(lab_doppler PUBLIC base)
