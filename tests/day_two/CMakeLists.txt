slipway_test(day_two test_harness lab_services)
