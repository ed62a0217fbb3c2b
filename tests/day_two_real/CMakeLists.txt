slipway_test(day_two_real base)
add_dependencies(day_two_real_test slipway slipway-lab)
