slipway_test(stake stake test_platform)
