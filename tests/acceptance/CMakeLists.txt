slipway_test(acceptance base)
add_dependencies(acceptance_test slipway slipway-lab)
