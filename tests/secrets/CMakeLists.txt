slipway_test(secrets secrets transport lab_doppler lab_services)
