slipway_test(vms test_harness)
