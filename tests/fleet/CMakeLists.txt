slipway_test(fleet secrets)
