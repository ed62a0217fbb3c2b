slipway_test(base)
