# The lab has no stand-in for Cluster API's controllers, so that scenario needs the real ones.
if(NOT "$ENV{SLIPWAY_TEST_REAL}" MATCHES "cluster-api-controller=")
  set(left_out FILTER "-*ClusterApi*")
endif()
slipway_test(platform base ${left_out})
add_dependencies(platform_test slipway slipway-lab)
