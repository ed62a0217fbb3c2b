slipway_test(day_two test_frozen)
