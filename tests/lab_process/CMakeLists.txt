slipway_test(lab_process lab_process)
