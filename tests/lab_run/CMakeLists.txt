slipway_test(lab_run fleet lab_run transport)
add_dependencies(lab_run_test slipway slipway-lab)
