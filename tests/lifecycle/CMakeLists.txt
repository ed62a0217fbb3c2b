slipway_test(lifecycle test_harness)
