slipway_test(fleet fleet)
