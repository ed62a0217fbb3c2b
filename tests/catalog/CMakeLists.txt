slipway_test(catalog catalog)
