slipway_test(fleet fleet secrets)
