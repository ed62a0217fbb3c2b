slipway_test(capi resources_capi gitops catalog test_api_server)
