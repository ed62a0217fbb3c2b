slipway_test(delivery test_harness lab_server)
