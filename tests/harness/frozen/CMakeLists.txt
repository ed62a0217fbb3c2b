slipway_library(test_frozen PUBLIC test_platform PRIVATE lab_run)
