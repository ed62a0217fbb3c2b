slipway_test(hostile test_platform lab_run)
