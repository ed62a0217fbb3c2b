slipway_test(lab_run secrets lab_run transport)
add_dependencies(lab_run_test slipway slipway-lab)
