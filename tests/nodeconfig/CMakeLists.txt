# Talos's config code takes minutes to build for each minor, so its tests exist only where it has been.
if("$ENV{SLIPWAY_TEST_TALOS_JUDGES}" STREQUAL "")
  set(left_out FILTER "-Machinery.*")
endif()
slipway_test(nodeconfig nodeconfig_k3s nodeconfig_talos secrets ${left_out})
