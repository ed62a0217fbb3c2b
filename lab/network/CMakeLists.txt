slipway_library(lab_network PUBLIC base lab_machine)
