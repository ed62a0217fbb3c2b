slipway_library(lab_git PUBLIC base)
