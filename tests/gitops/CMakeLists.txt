slipway_test(gitops gitops catalog secrets test_api_server)
