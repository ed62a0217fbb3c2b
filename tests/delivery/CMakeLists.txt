slipway_test(delivery test_platform lab_server)
add_dependencies(delivery_test slipway slipway-lab)
