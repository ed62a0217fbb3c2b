# No registry has the real cluster-autoscaler, so its test exists only for those who have built one.
if("$ENV{SLIPWAY_TEST_CLUSTER_AUTOSCALER}" STREQUAL "")
  set(left_out FILTER "-*.TheRealClusterAutoscaler*")
endif()
slipway_test(autoscaler_lab ${left_out})
add_dependencies(autoscaler_lab_test slipway slipway-lab)
