slipway_test(fuzz fuzz_targets)
