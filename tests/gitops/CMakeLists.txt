# No package has the charts, so that test exists only for those who have fetched them.
if("$ENV{SLIPWAY_TEST_REAL_CHARTS}" STREQUAL "")
  set(left_out FILTER "-RealCharts.*")
endif()
slipway_test(gitops gitops catalog secrets test_api_server ${left_out})
