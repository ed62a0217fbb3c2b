slipway_test(gitops gitops catalog test_api_server)
