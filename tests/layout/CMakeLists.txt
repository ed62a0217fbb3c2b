slipway_test(layout)
