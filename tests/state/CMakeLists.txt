slipway_test(state state transport lab_services)
