slipway_test(capi capi gitops catalog test_api_server test_platform)
