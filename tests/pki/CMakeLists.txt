slipway_test(pki pki)
