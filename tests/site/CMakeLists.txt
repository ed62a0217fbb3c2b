slipway_test(site test_harness lab_run)
add_dependencies(site_test slipway slipway-lab)
