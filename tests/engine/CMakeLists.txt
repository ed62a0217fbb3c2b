slipway_test(engine engine)
