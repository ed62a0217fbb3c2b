slipway_test(transport lab_server pki transport)
