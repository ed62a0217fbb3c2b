slipway_library(lab_factory PUBLIC lab_machine)
