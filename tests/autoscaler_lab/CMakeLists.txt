slipway_test(autoscaler_lab)
add_dependencies(autoscaler_lab_test slipway slipway-lab)
