slipway_test(site test_platform lab_run)
add_dependencies(site_test slipway slipway-lab)
