slipway_test(k3s test_harness test_platform)
